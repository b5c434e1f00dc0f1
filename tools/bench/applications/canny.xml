<!-- Canny's edges before they are linked: a blur, its gradient, and the ridges of that gradient's length. -->
<graph name="canny">
  <input name="a" type="uchar" shape="h, w"/>
  <output name="o" type="uchar" shape="h, w"/>
  <use graph="gaussian"><arg name="in" in="a"/> <arg name="border" value="clamp"/> <arg name="out" out="soft"/></use>
  <use graph="sobel">
    <arg name="in" in="soft"/> <arg name="border" value="clamp"/>
    <arg name="out" out="m"/> <arg name="gx" out="gx"/> <arg name="gy" out="gy"/>
  </use>
  <map out="level">abs(gy) &lt; 0.41421356 * abs(gx)</map>
  <map out="upright">abs(gx) &lt; 0.41421356 * abs(gy)</map>
  <map out="rival" index="y, x">where(level[y,x], max(m[y,x-1], m[y,x+1]), where(upright[y,x], max(m[y-1,x], m[y+1,x]),
    where(gx[y,x] * gy[y,x] > 0, max(m[y-1,x-1], m[y+1,x+1]), max(m[y-1,x+1], m[y+1,x-1]))))</map>
  <map out="o">where(m >= rival, (m > 60) + (m > 120), 0)</map>
</graph>
