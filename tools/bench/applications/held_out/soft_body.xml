<!-- The elastic forces on the nodes of a mesh of tetrahedra, by linear finite elements of St Venant and Kirchhoff's material. -->
<graph name="soft_body">
  <input name="places" type="float" shape="nodes, 3"/>
  <input name="corners" type="int" shape="m, 4"/>
  <input name="inverse" type="float" shape="m, 3, 3"/>
  <input name="volume" type="float" shape="m"/>
  <output name="o"/>
  <const name="unit" type="float" shape="3, 3">1 0 0  0 1 0  0 0 1</const>
  <buffer name="pulls" type="float" shape="m, 4, 3"/>
  <map out="edges" index="e, i, j" shape="m, 3, 3">places[corners[e, j + 1], i] - places[corners[e, 0], i]</map>
  <matmul a="edges" b="inverse" out="f"/>
  <map out="strain" index="e, i, j" shape="m, 3, 3">(sum(f[e, k, i] * f[e, k, j] for k in range(3)) - unit[i, j]) / 2</map>
  <map out="trace">strain[:, 0, 0] + strain[:, 1, 1] + strain[:, 2, 2]</map>
  <map out="stress">2 * strain + 1.5 * trace[:, None, None] * unit</map>
  <matmul a="f" b="stress" out="piola"/>
  <map out="pulls[:, 1:]" index="e, j, i">-volume[e] * sum(piola[e, i, k] * inverse[e, j, k] for k in range(3))</map>
  <map out="pulls[:, 0]">-(pulls[:, 1] + pulls[:, 2] + pulls[:, 3])</map>
  <scatter in="pulls" at="corners" shape="nodes" out="o"/>
</graph>
