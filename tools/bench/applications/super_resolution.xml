<!-- A small network doubles a picture's size: three convolutions over planes, whose last four are shuffled into 2 x 2 pixels. -->
<graph name="super_resolution">
  <input name="a" type="float" shape="h, w"/>
  <input name="first" type="float" shape="16, 5, 5"/>
  <input name="second" type="float" shape="8, 16, 3, 3"/>
  <input name="third" type="float" shape="4, 8, 3, 3"/>
  <output name="o"/>
  <map out="sums1" index="f, y, x" shape="16, h, w" border="zero">
    sum(first[f, j, i] * a[y + j - 2, x + i - 2] for j in range(5) for i in range(5))</map>
  <map out="wide">max(sums1, 0)</map>
  <map out="sums2" index="f, y, x" shape="8, h, w" border="zero">
    sum(second[f, c, j, i] * wide[c, y + j - 1, x + i - 1] for c in range(16) for j in range(3) for i in range(3))</map>
  <map out="narrow">max(sums2, 0)</map>
  <map out="phases" index="f, y, x" shape="4, h, w" border="zero">
    sum(third[f, c, j, i] * narrow[c, y + j - 1, x + i - 1] for c in range(8) for j in range(3) for i in range(3))</map>
  <reshape in="phases" shape="2, 2, h, w" out="square"/>
  <use graph="transpose"><arg name="in" in="square"/> <arg name="order" value="2, 0, 3, 1"/> <arg name="out" out="woven"/></use>
  <reshape in="woven" shape="2 * h, 2 * w" out="o"/>
</graph>
