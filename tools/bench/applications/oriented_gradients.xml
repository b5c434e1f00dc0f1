<!-- Dalal and Triggs' descriptor: gradients vote for 9 directions in cells of 8 x 8, and each 2 x 2 cells are normalised, clipped and normalised again. -->
<graph name="oriented_gradients">
  <input name="a" type="uchar" shape="h, w"/>
  <output name="o"/>
  <buffer name="blocks" type="float" shape="h // 8 - 1, w // 8 - 1, 36"/>
  <const name="bins" type="float">0 1 2 3 4 5 6 7 8</const>
  <map out="light">sqrt(a)</map>
  <map out="gx" index="y, x">light[y, x+1] - light[y, x-1]</map>
  <map out="gy" index="y, x">light[y+1, x] - light[y-1, x]</map>
  <map out="strength">sqrt(gx ** 2 + gy ** 2)</map>
  <map out="direction">atan2(gy, gx) * 9 / pi % 9</map>
  <map out="apart">abs(direction[:, :, None] - bins)</map>
  <map out="votes">strength[:, :, None] * max(1 - min(apart, 9 - apart), 0)</map>
  <reshape in="votes" shape="h // 8, 8, w // 8, 8, 9" out="grouped"/>
  <reduce op="sum" axis="1, 3" in="grouped" out="cells"/>
  <map out="blocks[:, :, :9]">cells[:-1, :-1]</map>
  <map out="blocks[:, :, 9:18]">cells[:-1, 1:]</map>
  <map out="blocks[:, :, 18:27]">cells[1:, :-1]</map>
  <map out="blocks[:, :, 27:]">cells[1:, 1:]</map>
  <map out="squares">blocks ** 2</map>
  <reduce op="sum" axis="2" keepdims="yes" in="squares" out="energy"/>
  <map out="clipped">min(blocks / sqrt(energy + 0.001), 0.2)</map>
  <map out="clipped_squares">clipped ** 2</map>
  <reduce op="sum" axis="2" keepdims="yes" in="clipped_squares" out="left"/>
  <map out="o">clipped / sqrt(left + 0.001)</map>
</graph>
