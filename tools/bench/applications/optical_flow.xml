<!-- Horn and Schunck's flow between two frames: two fields that are smoothed, over three that stay. -->
<graph name="optical_flow">
  <input name="a" type="float" shape="h, w"/>
  <input name="b" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="gx" index="y, x">(a[y, x+1] - a[y, x-1]) / 2</map>
  <map out="gy" index="y, x">(a[y+1, x] - a[y-1, x]) / 2</map>
  <map out="gt">b - a</map>
  <map out="still" shape="h, w">0.0</map>
  <repeat count="20">
    <carry name="u" init="still" next="u2" final="o"/>
    <carry name="v" init="still" next="v2"/>
    <map out="um" index="y, x">(u[y-1, x] + u[y+1, x] + u[y, x-1] + u[y, x+1]) / 4</map>
    <map out="vm" index="y, x">(v[y-1, x] + v[y+1, x] + v[y, x-1] + v[y, x+1]) / 4</map>
    <map out="miss">(gx * um + gy * vm + gt) / (0.1 + gx ** 2 + gy ** 2)</map>
    <map out="u2">um - gx * miss</map>
    <map out="v2">vm - gy * miss</map>
  </repeat>
</graph>
