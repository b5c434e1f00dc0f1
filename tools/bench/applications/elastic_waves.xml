<!-- Pressure and shear waves in uneven rock, by Virieux's staggered grid of velocities and stresses. -->
<graph name="elastic_waves">
  <input name="a" type="float" shape="h, w"/>
  <input name="lame" type="float" shape="h, w"/>
  <input name="shear" type="float" shape="h, w"/>
  <input name="density" type="float" shape="h, w"/>
  <output name="o"/>
  <let name="dt" value="0.2"/>
  <map out="none" shape="h, w">0.0</map>
  <repeat count="10">
    <carry name="sxx" init="a" next="sxx2" final="o"/>
    <carry name="syy" init="a" next="syy2"/>
    <carry name="sxy" init="none" next="sxy2"/>
    <carry name="u" init="none" next="u2"/>
    <carry name="v" init="none" next="v2"/>
    <map out="fx" index="y, x" border="wrap">sxx[y, x+1] - sxx[y, x] + sxy[y, x] - sxy[y-1, x]</map>
    <map out="fy" index="y, x" border="wrap">sxy[y, x] - sxy[y, x-1] + syy[y+1, x] - syy[y, x]</map>
    <map out="u2">u + dt * fx / density</map>
    <map out="v2">v + dt * fy / density</map>
    <map out="exx" index="y, x" border="wrap">u2[y, x] - u2[y, x-1]</map>
    <map out="eyy" index="y, x" border="wrap">v2[y, x] - v2[y-1, x]</map>
    <map out="exy" index="y, x" border="wrap">u2[y+1, x] - u2[y, x] + v2[y, x+1] - v2[y, x]</map>
    <map out="sxx2">sxx + dt * (lame * (exx + eyy) + 2 * shear * exx)</map>
    <map out="syy2">syy + dt * (lame * (exx + eyy) + 2 * shear * eyy)</map>
    <map out="sxy2">sxy + dt * shear * exy</map>
  </repeat>
</graph>
