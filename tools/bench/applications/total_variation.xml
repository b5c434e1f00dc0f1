<!-- Chambolle's denoising: twenty steps of a dual field, whose divergence is added to the picture. -->
<graph name="total_variation">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="none" shape="h, w">0.0</map>
  <repeat count="20">
    <carry name="u" init="a" next="v" final="o"/>
    <carry name="py" init="none" next="qy"/>
    <carry name="px" init="none" next="qx"/>
    <map out="gy" index="y, x">u[y+1, x] - u[y, x]</map>
    <map out="gx" index="y, x">u[y, x+1] - u[y, x]</map>
    <map out="norm">1 + 1.25 * sqrt(gy ** 2 + gx ** 2)</map>
    <map out="qy">(py + 0.25 * gy) / norm</map>
    <map out="qx">(px + 0.25 * gx) / norm</map>
    <map out="v" index="y, x" border="zero">a[y, x] + qy[y, x] - qy[y-1, x] + qx[y, x] - qx[y, x-1]</map>
  </repeat>
</graph>
