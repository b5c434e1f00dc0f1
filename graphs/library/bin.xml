<!-- The mean of each square of `factor` by `factor` pixels. Rows and columns left over are dropped.
     Integers give float. -->
<graph name="bin">
  <param name="factor" type="int" default="2"/>
  <input name="in"/>
  <output name="out"/>
  <assert test="factor >= 1">factor must be at least 1</assert>

  <let name="h" value="dim(in, 0) // factor"/>
  <let name="w" value="dim(in, 1) // factor"/>
  <map out="rows1" index="y, x, ..." shape="h, w * factor, ...">in[y * factor, x, ...] * 1.0</map>
  <map out="squares1" index="y, x, ..." shape="h, w, ...">rows{factor}[y, x * factor, ...]</map>
  <for var="i" from="1" to="factor">
    <map out="rows{i + 1}" index="y, x, ...">rows{i}[y, x, ...] + in[y * factor + i, x, ...]</map>
    <map out="squares{i + 1}" index="y, x, ...">squares{i}[y, x, ...] + rows{factor}[y, x * factor + i, ...]</map>
  </for>
  <map out="out">squares{factor} / (factor * factor)</map>
</graph>
