<!-- Adds `width` elements on each side of the first two axes, as numpy.pad. -->
<graph name="pad">
  <param name="width" type="int" default="1"/>
  <param name="border" type="word" default="zero"/>
  <input name="in"/>
  <output name="out"/>
  <assert test="width >= 0">width cannot be negative</assert>

  <map out="out" index="y, x, ..." shape="dim(in, 0) + 2 * width, dim(in, 1) + 2 * width, ..." border="{border}">
    in[y - width, x - width, ...]
  </map>
</graph>
