<!-- The gradient along x and y, as scipy.ndimage.sobel, and its length. Integers give float. -->
<graph name="sobel">
  <param name="border" type="word" default="reflect"/>
  <input name="in"/>
  <output name="out"/>
  <output name="gx"/>
  <output name="gy"/>

  <map out="v">in * 1.0</map>
  <map out="gx" index="y, x, ..." border="{border}">
    (v[y-1, x+1, ...] - v[y-1, x-1, ...]) + 2 * (v[y, x+1, ...] - v[y, x-1, ...]) + (v[y+1, x+1, ...] - v[y+1, x-1, ...])
  </map>
  <map out="gy" index="y, x, ..." border="{border}">
    (v[y+1, x-1, ...] - v[y-1, x-1, ...]) + 2 * (v[y+1, x, ...] - v[y-1, x, ...]) + (v[y+1, x+1, ...] - v[y-1, x+1, ...])
  </map>
  <map out="out">sqrt(gx * gx + gy * gy)</map>
</graph>
