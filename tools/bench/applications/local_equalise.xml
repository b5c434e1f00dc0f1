<!-- Adaptive histogram equalisation with limited contrast (CLAHE): a curve for each of 8 x 8 tiles, blended between their centres. -->
<graph name="local_equalise">
  <input name="a" type="uchar" shape="h, w"/>
  <output name="o" type="uchar" shape="h, w"/>
  <let name="tall" value="h // 8"/>
  <let name="wide" value="w // 8"/>
  <map out="bin" index="y, x">(y // tall * 8 + x // wide) * 256 + a[y, x]</map>
  <map out="one">1</map>
  <scatter in="one" at="bin" shape="8, 8, 256" out="counts"/>
  <map out="clipped">min(counts / (tall * wide), 2 / 256)</map>
  <reduce op="sum" axis="2" keepdims="yes" in="clipped" out="kept"/>
  <map out="shares">clipped + (1 - kept) / 256</map>
  <scan in="shares" axis="2" out="curves"/>
  <map out="o" index="y, x">255 * sample(curves, (y + 0.5) / tall - 0.5, (x + 0.5) / wide - 0.5, a[y, x])</map>
</graph>
