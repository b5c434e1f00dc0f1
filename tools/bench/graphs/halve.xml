<!-- One level of an image pyramid: a blur, of which every other row and column is kept. -->
<graph name="halve">
  <input name="img" type="float" shape="h, w"/>
  <output name="result"/>

  <map out="across" index="y, x">img[y, x-1] + img[y, x] + img[y, x+1]</map>
  <map out="smooth" index="y, x">(across[y-1, x] + across[y, x] + across[y+1, x]) / 9</map>
  <map out="result" index="y, x" shape="ceil_div(h, 2), ceil_div(w, 2)">smooth[2 * y, 2 * x]</map>
</graph>
