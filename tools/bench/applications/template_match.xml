<!-- The normalised cross-correlation of an 11 x 11 pattern with every window of a picture. -->
<graph name="template_match">
  <input name="a" type="float" shape="h, w"/>
  <input name="pattern" type="float" shape="11, 11"/>
  <output name="o"/>
  <reduce op="mean" in="pattern" out="centre"/>
  <reduce op="std" in="pattern" out="spread"/>
  <map out="unit">(pattern - centre) / (11 * spread)</map>
  <map out="alike" index="y, x" shape="h - 10, w - 10">sum(a[y + j, x + i] * unit[j, i] for j in range(11) for i in range(11))</map>
  <map out="total" index="y, x" shape="h - 10, w - 10">sum(a[y + j, x + i] for j in range(11) for i in range(11))</map>
  <map out="squares" index="y, x" shape="h - 10, w - 10">sum(a[y + j, x + i] ** 2 for j in range(11) for i in range(11))</map>
  <map out="o">alike / sqrt(squares - total ** 2 / 121)</map>
</graph>
