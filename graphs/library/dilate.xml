<!-- The greatest value in a square window, as scipy.ndimage.maximum_filter. The type is kept. -->
<graph name="dilate">
  <param name="size" type="int" default="3"/>
  <input name="in"/>
  <output name="out" type="{type(in)}"/>
  <assert test="size >= 1">size must be at least 1</assert>

  <map out="row0">in</map>
  <map out="square0">row{size}</map>
  <for var="i" to="size">
    <let name="d" value="i - size // 2"/>
    <map out="row{i + 1}" index="y, x, ...">max(row{i}[y, x, ...], in[y, x + d, ...])</map>
    <map out="square{i + 1}" index="y, x, ...">max(square{i}[y, x, ...], square0[y + d, x, ...])</map>
  </for>
  <map out="out">square{size}</map>
</graph>
