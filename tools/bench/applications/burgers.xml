<!-- A viscous flow that carries itself round a periodic box, by the midpoint rule. The first axis holds its three components. -->
<graph name="burgers">
  <input name="a" type="float" shape="3, d, h, w"/>
  <output name="o"/>
  <repeat count="3">
    <carry name="now" init="a" next="later" final="o"/>
    <map out="stage{0}">now</map>
    <for var="s" to="2">
      <map out="u">stage{s}</map>
      <map out="uz" index="c, z, y, x" border="wrap">(u[c, z+1, y, x] - u[c, z-1, y, x]) / 2</map>
      <map out="uy" index="c, z, y, x" border="wrap">(u[c, z, y+1, x] - u[c, z, y-1, x]) / 2</map>
      <map out="ux" index="c, z, y, x" border="wrap">(u[c, z, y, x+1] - u[c, z, y, x-1]) / 2</map>
      <map out="lap" index="c, z, y, x" border="wrap">u[c, z+1, y, x] + u[c, z-1, y, x] + u[c, z, y+1, x] + u[c, z, y-1, x]
        + u[c, z, y, x+1] + u[c, z, y, x-1] - 6 * u[c, z, y, x]</map>
      <map out="rate">0.2 * lap - (u[0] * uz + u[1] * uy + u[2] * ux)</map>
      <map out="stage{s + 1}">now + 0.1 * (s + 1) * rate</map>
    </for>
    <map out="later">stage2</map>
  </repeat>
</graph>
