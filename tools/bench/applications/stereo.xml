<!-- Block matching: the shift, of 16, at which the 5 x 5 blocks of two pictures differ least. -->
<graph name="stereo">
  <input name="a" type="uchar" shape="h, w"/>
  <input name="b" type="uchar" shape="h, w"/>
  <output name="o" type="int" shape="h, w"/>
  <map out="apart" index="d, y, x" shape="16, h, w">abs(a[y, x] - b[y, x - d])</map>
  <map out="cost" index="d, y, x" shape="16, h, w">sum(apart[d, y + j, x + i] for j in range(-2, 3) for i in range(-2, 3))</map>
  <reduce op="argmin" axis="0" in="cost" out="o"/>
</graph>
