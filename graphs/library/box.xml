<!-- The mean of a window, as scipy.ndimage.uniform_filter. `size` is one number, or one for each axis.
     Integers give float. -->
<graph name="box">
  <param name="size" type="int" list="yes" default="3"/>
  <param name="border" type="word" default="reflect"/>
  <input name="in"/>
  <output name="out"/>
  <let name="axes" value="rank(in) - (rank(in) > 2 and dim(in, -1) &lt;= 4)"/>
  <assert test="size(size) == 1 or axes &lt;= size(size) &lt;= rank(in)">size takes one number, or one for each axis</assert>
  <assert test="min(size[j] for j in range(size(size))) >= 1">size must be at least 1</assert>

  <map out="sums0">in</map>
  <let name="count0" value="1"/>
  <for var="axis" to="max(axes, size(size))">
    <!-- An even window has its extra element before the centre, and a convolution flips it: so the weights
         always have an odd length, and may start with a 0. -->
    <let name="n" value="max(size[axis % size(size)], 1)"/>
    <let name="length" value="n // 2 * 2 + 1"/>
    <let name="ones_list" value="k >= length - n for k in range(length)"/>
    <const name="ones" type="float" shape="length if j == axis else 1 for j in range(rank(in))">ones_list</const>
    <convolve in="sums{axis}" weights="ones" border="{border}" out="sums{axis + 1}"/>
    <let name="count{axis + 1}" value="count{axis} * n"/>
  </for>
  <map out="out">sums{max(axes, size(size))} / count{max(axes, size(size))}</map>
</graph>
