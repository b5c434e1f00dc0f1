<!-- What JPEG does to a picture: the cosine transform of each 8 x 8 block, rounded to steps, and transformed back. -->
<graph name="block_cosines">
  <input name="a" type="float" shape="h, w"/>
  <input name="basis" type="float" shape="8, 8"/>
  <input name="steps" type="float" shape="8, 8"/>
  <output name="o"/>
  <map out="turned" index="j, i" shape="8, 8">basis[i, j]</map>
  <map out="blocks" index="y, x, j, i" shape="h // 8, w // 8, 8, 8">a[8 * y + j, 8 * x + i]</map>
  <matmul a="basis" b="blocks" out="columns"/>
  <matmul a="columns" b="turned" out="terms"/>
  <map out="kept">rint(terms / steps) * steps</map>
  <matmul a="turned" b="kept" out="rows"/>
  <matmul a="rows" b="basis" out="back"/>
  <map out="o" index="y, x" shape="h, w">back[y // 8, x // 8, y % 8, x % 8]</map>
</graph>
