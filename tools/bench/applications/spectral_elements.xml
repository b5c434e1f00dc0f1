<!-- The Laplacian on curved elements of 8 x 8 x 8 points: derivatives along each axis, a symmetric metric, and their transposes. -->
<graph name="spectral_elements">
  <input name="u" type="float" shape="n, 8, 8, 8"/>
  <input name="g" type="float" shape="6, n, 8, 8, 8"/>
  <input name="d" type="float" shape="8, 8"/>
  <output name="o"/>
  <map out="ux" index="e, z, y, x" shape="n, 8, 8, 8">sum(d[x, k] * u[e, z, y, k] for k in range(8))</map>
  <map out="uy" index="e, z, y, x" shape="n, 8, 8, 8">sum(d[y, k] * u[e, z, k, x] for k in range(8))</map>
  <map out="uz" index="e, z, y, x" shape="n, 8, 8, 8">sum(d[z, k] * u[e, k, y, x] for k in range(8))</map>
  <map out="fx">g[0] * ux + g[1] * uy + g[2] * uz</map>
  <map out="fy">g[1] * ux + g[3] * uy + g[4] * uz</map>
  <map out="fz">g[2] * ux + g[4] * uy + g[5] * uz</map>
  <map out="o" index="e, z, y, x" shape="n, 8, 8, 8">sum(d[k, x] * fx[e, z, y, k] + d[k, y] * fy[e, z, k, x] + d[k, z] * fz[e, k, y, x] for k in range(8))</map>
</graph>
