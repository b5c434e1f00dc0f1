<!-- Floats are carried by a map of currents, which is read between its nodes, with the classical Runge-Kutta steps of four stages. -->
<graph name="drifters">
  <input name="places" type="float" shape="n, 2"/>
  <input name="currents" type="float" shape="256, 256, 2"/>
  <output name="o"/>
  <repeat count="3">
    <carry name="p" init="places" next="p2" final="o"/>
    <map out="k1" index="i, c" shape="n, 2">sample(currents, p[i, 0], p[i, 1], c)</map>
    <map out="early">p + k1 / 2</map>
    <map out="k2" index="i, c" shape="n, 2">sample(currents, early[i, 0], early[i, 1], c)</map>
    <map out="middle">p + k2 / 2</map>
    <map out="k3" index="i, c" shape="n, 2">sample(currents, middle[i, 0], middle[i, 1], c)</map>
    <map out="late">p + k3</map>
    <map out="k4" index="i, c" shape="n, 2">sample(currents, late[i, 0], late[i, 1], c)</map>
    <map out="p2">p + (k1 + 2 * k2 + 2 * k3 + k4) / 6</map>
  </repeat>
</graph>
