<!-- Fills the holes of a picture from ever coarser copies. The planes are three colours times alpha, and alpha. -->
<graph name="fill_holes">
  <input name="a" type="float" shape="4, h, w"/>
  <output name="o"/>
  <const name="tent" type="float" shape="1, 3, 3">0.0625 0.125 0.0625  0.125 0.25 0.125  0.0625 0.125 0.0625</const>
  <map out="level{0}">a</map>
  <for var="j" to="5">
    <convolve in="level{j}" weights="tent" border="clamp" out="soft"/>
    <map out="level{j + 1}">soft[:, ::2, ::2]</map>
    <map out="enlarged" index="c, y, x" shape="4, h >> j, w >> j">sample(filled{j + 1}, c, y / 2, x / 2)</map>
    <map out="filled{j}">level{j} + (1 - level{j}[3]) * enlarged</map>
  </for>
  <map out="filled{5}">level5</map>
  <map out="o">filled0[:3] / filled0[3]</map>
</graph>
