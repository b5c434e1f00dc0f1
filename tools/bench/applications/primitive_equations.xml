<!-- A hydrostatic atmosphere: heat sets the geopotential of each column, that drives the winds, and they carry the heat. -->
<graph name="primitive_equations">
  <input name="a" type="float" shape="d, h, w"/>
  <input name="u0" type="float" shape="d, h, w"/>
  <input name="v0" type="float" shape="d, h, w"/>
  <input name="coriolis" type="float" shape="h"/>
  <output name="o"/>
  <let name="dt" value="0.1"/>
  <let name="dz" value="0.05"/>
  <repeat count="4">
    <carry name="heat" init="a" next="heat2" final="o"/>
    <carry name="u" init="u0" next="u2"/>
    <carry name="v" init="v0" next="v2"/>
    <scan in="heat" axis="0" out="below"/>
    <map out="phi">dz * below</map>
    <map out="u2" index="z, y, x" border="wrap">u[z, y, x] + dt * coriolis[y] * v[z, y, x] - dt / 2 * (
      u[z, y, x] * (u[z, y, x+1] - u[z, y, x-1]) + v[z, y, x] * (u[z, y+1, x] - u[z, y-1, x]) + phi[z, y, x+1] - phi[z, y, x-1])</map>
    <map out="v2" index="z, y, x" border="wrap">v[z, y, x] - dt * coriolis[y] * u[z, y, x] - dt / 2 * (
      u[z, y, x] * (v[z, y, x+1] - v[z, y, x-1]) + v[z, y, x] * (v[z, y+1, x] - v[z, y-1, x]) + phi[z, y+1, x] - phi[z, y-1, x])</map>
    <map out="divergence" index="z, y, x" border="wrap">(u2[z, y, x+1] - u2[z, y, x-1] + v2[z, y+1, x] - v2[z, y-1, x]) / 2</map>
    <scan in="divergence" axis="0" out="sinking"/>
    <map out="lapse" index="z, y, x">(heat[z+1, y, x] - heat[z-1, y, x]) / 2</map>
    <map out="carried" index="z, y, x" border="wrap">
      (u2[z, y, x] * (heat[z, y, x+1] - heat[z, y, x-1]) + v2[z, y, x] * (heat[z, y+1, x] - heat[z, y-1, x])) / 2</map>
    <map out="heat2">heat - dt * (carried - sinking * lapse)</map>
  </repeat>
</graph>
