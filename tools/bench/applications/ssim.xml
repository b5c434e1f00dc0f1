<!-- The structural similarity of two pictures: five means over 7 x 7 windows, and the mean of a formula of them. -->
<graph name="ssim">
  <input name="a" type="float" shape="h, w"/>
  <input name="b" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="p{0}">a</map> <map out="p{1}">b</map> <map out="p{2}">a * a</map> <map out="p{3}">b * b</map> <map out="p{4}">a * b</map>
  <for var="i" to="5">
    <use graph="box"><arg name="in" in="p{i}"/> <arg name="size" value="7"/> <arg name="border" value="clamp"/> <arg name="out" out="m{i}"/></use>
  </for>
  <map out="alike">(2 * m0 * m1 + 1e-4) * (2 * (m4 - m0 * m1) + 9e-4)
    / ((m0 ** 2 + m1 ** 2 + 1e-4) * (m2 - m0 ** 2 + m3 - m1 ** 2 + 9e-4))</map>
  <reduce op="mean" in="alike" out="o"/>
</graph>
