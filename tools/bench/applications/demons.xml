<!-- Thirion's registration: a field of displacements is pushed by what differs after the warp, and smoothed. The result is the warped picture. -->
<graph name="demons">
  <input name="fixed" type="float" shape="h, w"/>
  <input name="moving" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="gx" index="y, x">(fixed[y, x+1] - fixed[y, x-1]) / 2</map>
  <map out="gy" index="y, x">(fixed[y+1, x] - fixed[y-1, x]) / 2</map>
  <map out="still" shape="h, w">0.0</map>
  <repeat count="5">
    <carry name="u" init="still" next="u2" final="across"/>
    <carry name="v" init="still" next="v2" final="down"/>
    <map out="warped" index="y, x">sample(moving, y + v[y, x], x + u[y, x])</map>
    <map out="miss">fixed - warped</map>
    <map out="push">miss / (gx ** 2 + gy ** 2 + miss ** 2 + 0.01)</map>
    <map out="rough_u">u + push * gx</map>
    <map out="rough_v">v + push * gy</map>
    <use graph="gaussian"><arg name="in" in="rough_u"/> <arg name="border" value="clamp"/> <arg name="out" out="u2"/></use>
    <use graph="gaussian"><arg name="in" in="rough_v"/> <arg name="border" value="clamp"/> <arg name="out" out="v2"/></use>
  </repeat>
  <map out="o" index="y, x">sample(moving, y + down[y, x], x + across[y, x])</map>
</graph>
