<!-- Kuwahara's filter: of the four squares of 4 x 4 that have a pixel as a corner, it takes the mean colour of the one that varies least. -->
<graph name="kuwahara">
  <input name="a" type="uchar" shape="h, w, 3"/>
  <output name="o" type="uchar" shape="h, w, 3"/>
  <buffer name="quarters" type="int" shape="4, h, w"/>
  <map out="p" index="y, x, c" shape="h + 6, w + 6, 3">int(a[y - 3, x - 3, c])</map>
  <map out="squares">(p[..., 0] + p[..., 1] + p[..., 2]) ** 2</map>
  <map out="tall">p[:-3] + p[1:-2] + p[2:-1] + p[3:]</map>
  <map out="sums">tall[:, :-3] + tall[:, 1:-2] + tall[:, 2:-1] + tall[:, 3:]</map>
  <map out="tall_squares">squares[:-3] + squares[1:-2] + squares[2:-1] + squares[3:]</map>
  <map out="power">tall_squares[:, :-3] + tall_squares[:, 1:-2] + tall_squares[:, 2:-1] + tall_squares[:, 3:]</map>
  <map out="spread">16 * power - (sums[..., 0] + sums[..., 1] + sums[..., 2]) ** 2</map>
  <map out="quarters[0]">spread[:-3, :-3]</map>
  <map out="quarters[1]">spread[:-3, 3:]</map>
  <map out="quarters[2]">spread[3:, :-3]</map>
  <map out="quarters[3]">spread[3:, 3:]</map>
  <reduce op="argmin" axis="0" in="quarters" out="best"/>
  <map out="o" index="y, x, c">(sums[y + best[y, x] // 2 * 3, x + best[y, x] % 2 * 3, c] + 8) // 16</map>
</graph>
