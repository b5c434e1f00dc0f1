<!-- Waves on a periodic sea, by the Lax-Friedrichs scheme: depth and two momenta, with their fluxes. -->
<graph name="shallow_water">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="calm">0 * a</map>
  <repeat count="20">
    <carry name="d" init="a" next="d2" final="o"/>
    <carry name="u" init="calm" next="u2"/>
    <carry name="v" init="calm" next="v2"/>
    <map out="uu">u * u / d + 4.9 * d * d</map>
    <map out="vv">v * v / d + 4.9 * d * d</map>
    <map out="uv">u * v / d</map>
    <map out="d2" index="y, x" border="wrap">(d[y-1,x] + d[y+1,x] + d[y,x-1] + d[y,x+1]) / 4 - 0.05 * (u[y,x+1] - u[y,x-1] + v[y+1,x] - v[y-1,x])</map>
    <map out="u2" index="y, x" border="wrap">(u[y-1,x] + u[y+1,x] + u[y,x-1] + u[y,x+1]) / 4 - 0.05 * (uu[y,x+1] - uu[y,x-1] + uv[y+1,x] - uv[y-1,x])</map>
    <map out="v2" index="y, x" border="wrap">(v[y-1,x] + v[y+1,x] + v[y,x-1] + v[y,x+1]) / 4 - 0.05 * (uv[y,x+1] - uv[y,x-1] + vv[y+1,x] - vv[y-1,x])</map>
  </repeat>
</graph>
