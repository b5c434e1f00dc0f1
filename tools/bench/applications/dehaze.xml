<!-- He's dark channel prior: the haziest places give the air's colour, and the darkest value nearby tells how much is added. -->
<graph name="dehaze">
  <input name="a" type="uchar" shape="h, w, 3"/>
  <output name="o" type="uchar" shape="h, w, 3"/>
  <reduce op="min" axis="2" in="a" out="least"/>
  <use graph="erode"><arg name="in" in="least"/> <arg name="size" value="15"/> <arg name="out" out="dark"/></use>
  <reduce op="max" in="dark" out="top"/>
  <map out="hazy">10 * dark >= 9 * top</map>
  <map out="chosen">a * hazy[:, :, None]</map>
  <reduce op="sum" axis="0, 1" in="chosen" out="totals"/>
  <reduce op="sum" in="hazy" out="count"/>
  <map out="air">totals / count</map>
  <map out="scaled">a / air</map>
  <reduce op="min" axis="2" in="scaled" out="dimmest"/>
  <use graph="erode"><arg name="in" in="dimmest"/> <arg name="size" value="15"/> <arg name="out" out="veil"/></use>
  <map out="through">max(1 - 0.95 * veil, 0.1)</map>
  <map out="o">(a - air) / through[:, :, None] + air</map>
</graph>
