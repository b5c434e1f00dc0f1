<!-- A tracer in a periodic atmosphere: upwind fluxes of the third order on each level, and settling between levels. -->
<graph name="advection">
  <input name="a" type="float" shape="d, h, w"/>
  <input name="u" type="float" shape="d, h, w"/>
  <input name="v" type="float" shape="d, h, w"/>
  <output name="o"/>
  <repeat count="6">
    <carry name="q" init="a" next="q2" final="o"/>
    <map out="fx" index="z, y, x" border="wrap">(u[z,y,x] * (7 * (q[z,y,x] + q[z,y,x-1]) - (q[z,y,x+1] + q[z,y,x-2]))
      + abs(u[z,y,x]) * (q[z,y,x+1] - q[z,y,x-2] - 3 * (q[z,y,x] - q[z,y,x-1]))) / 12</map>
    <map out="fy" index="z, y, x" border="wrap">(v[z,y,x] * (7 * (q[z,y,x] + q[z,y-1,x]) - (q[z,y+1,x] + q[z,y-2,x]))
      + abs(v[z,y,x]) * (q[z,y+1,x] - q[z,y-2,x] - 3 * (q[z,y,x] - q[z,y-1,x]))) / 12</map>
    <map out="outflow" index="z, y, x" border="wrap">fx[z,y,x+1] - fx[z,y,x] + fy[z,y+1,x] - fy[z,y,x]</map>
    <map out="settling" index="z, y, x">q[z+1,y,x] - q[z,y,x]</map>
    <map out="q2">q - 0.2 * outflow + 0.05 * settling</map>
  </repeat>
</graph>
