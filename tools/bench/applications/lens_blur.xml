<!-- Depth of field: each pixel spreads over a disc that grows away from the focus, but hardly over sharper things in front of it. -->
<graph name="lens_blur">
  <input name="a" type="float" shape="3, h, w"/>
  <input name="depth" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="radius">min(6 * abs(1 - 1 / depth), 3)</map>
  <map out="share" index="j, i, y, x" shape="7, 7, h, w">
    theirs = radius[y + j - 3, x + i - 3];
    r = min(theirs, radius[y, x]) if depth[y + j - 3, x + i - 3] > depth[y, x] else theirs;
    clamp(r + 1 - sqrt((j - 3) ** 2 + (i - 3) ** 2), 0, 1) / (r + 0.5) ** 2</map>
  <map out="light" index="c, y, x" shape="3, h, w">sum(share[j, i, y, x] * a[c, y + j - 3, x + i - 3] for j in range(7) for i in range(7))</map>
  <reduce op="sum" axis="0, 1" in="share" out="total"/>
  <map out="o">light / total</map>
</graph>
