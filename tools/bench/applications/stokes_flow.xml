<!-- The pressure in creeping rock of uneven viscosity and weight, by damped pseudo-time steps on a staggered grid. The walls slip. -->
<graph name="stokes_flow">
  <input name="eta" type="float" shape="h, w"/>
  <input name="weight" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="p0" shape="h, w">0.0</map>
  <map out="u0" shape="h, w + 1">0.0</map>
  <map out="v0" shape="h + 1, w">0.0</map>
  <map out="du0" shape="h, w - 1">0.0</map>
  <map out="dv0" shape="h - 1, w">0.0</map>
  <map out="eta_x">(eta[:, :-1] + eta[:, 1:]) / 2</map>
  <map out="eta_y">(eta[:-1] + eta[1:]) / 2</map>
  <map out="eta_corner">(eta_x[:-1] + eta_x[1:]) / 2</map>
  <map out="load">(weight[:-1] + weight[1:]) / 2</map>
  <repeat count="12">
    <carry name="p" init="p0" next="p2" final="o"/>
    <carry name="u" init="u0" next="u2"/>
    <carry name="v" init="v0" next="v2"/>
    <carry name="du" init="du0" next="du2"/>
    <carry name="dv" init="dv0" next="dv2"/>
    <map out="exx">u[:, 1:] - u[:, :-1]</map>
    <map out="eyy">v[1:] - v[:-1]</map>
    <map out="swell">exx + eyy</map>
    <map out="p2">p - 0.3 * eta * swell</map>
    <map out="sxx">2 * eta * (exx - swell / 3) - p2</map>
    <map out="syy">2 * eta * (eyy - swell / 3) - p2</map>
    <map out="shear">eta_corner * (u[1:, 1:-1] - u[:-1, 1:-1] + v[1:-1, 1:] - v[1:-1, :-1])</map>
    <use graph="pad"><arg name="in" in="shear"/> <arg name="out" out="sxy"/></use>
    <map out="du2">0.9 * du + sxx[:, 1:] - sxx[:, :-1] + sxy[1:, 1:-1] - sxy[:-1, 1:-1]</map>
    <map out="dv2">0.9 * dv + syy[1:] - syy[:-1] + sxy[1:-1, 1:] - sxy[1:-1, :-1] + load</map>
    <map out="u2[:, 1:-1]">u[:, 1:-1] + 0.1 * du2 / eta_x</map>
    <map out="v2[1:-1]">v[1:-1] + 0.1 * dv2 / eta_y</map>
  </repeat>
</graph>
