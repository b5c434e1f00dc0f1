<!-- Turns an image, or each page of a volume, anticlockwise about its centre by `angle` degrees. It
     interpolates linearly, and keeps the shape. Integers give float. -->
<graph name="rotate">
  <param name="angle" type="float"/>
  <param name="border" type="word" default="zero"/>
  <input name="in"/>
  <output name="out"/>
  <let name="axes" value="rank(in) - (rank(in) > 2 and dim(in, -1) &lt;= 4)"/>
  <assert test="axes >= 2">the image must have at least two axes</assert>

  <let name="y" value="max(axes - 2, 0)"/>
  <let name="x" value="axes - 1"/>
  <let name="cy" value="(dim(in, y) - 1) / 2"/>
  <let name="cx" value="(dim(in, x) - 1) / 2"/>
  <map out="cosine">cospi(angle / 180)</map>
  <map out="sine">sinpi(angle / 180)</map>
  <map out="out" index="i{j} for j in range(rank(in))" shape="dim(in, j) for j in range(rank(in))" border="{border}">
    row = cy + cosine * (i{y} - cy) + sine * (i{x} - cx);
    column = cx + cosine * (i{x} - cx) - sine * (i{y} - cy);
    sample(in, row if j == y else column if j == x else i{j} for j in range(rank(in)))
  </map>
</graph>
