<graph name="panels">
  <input name="img" type="float" shape="h, w"/>
  <output name="panels" type="float" shape="2, h, w"/>

  <median name="denoise" in="img" size="5" out="panels[0]"/>

  <map out="gx" index="y, x">img[y, x+1] - img[y, x-1]</map>
  <map out="gy" index="y, x">img[y+1, x] - img[y-1, x]</map>
  <map out="slope">hypot(gx, gy)</map>
  <reduce op="max" in="slope" out="top"/>
  <map name="edges" out="panels[1]">slope / top</map>
</graph>
