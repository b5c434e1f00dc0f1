<!-- Sobel edge strength, from bytes to bytes. -->
<graph name="edges">
  <input name="img" type="uchar" shape="h, w"/>
  <output name="result" type="uchar"/>

  <map out="gx" index="y, x">img[y-1, x+1] - img[y-1, x-1] + 2 * (img[y, x+1] - img[y, x-1]) + img[y+1, x+1] - img[y+1, x-1]</map>
  <map out="gy" index="y, x">img[y+1, x-1] - img[y-1, x-1] + 2 * (img[y+1, x] - img[y-1, x]) + img[y+1, x+1] - img[y-1, x+1]</map>
  <map out="result">abs(gx) + abs(gy)</map>
</graph>
