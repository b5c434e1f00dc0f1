<!-- The mean of each block, as skimage.transform.downscale_local_mean. `factor` is one number, or one for each
     axis. What is left over is dropped. Integers give float. -->
<graph name="bin">
  <param name="factor" type="int" list="yes" default="2"/>
  <input name="in"/>
  <output name="out"/>
  <let name="axes" value="rank(in) - (rank(in) > 2 and dim(in, -1) &lt;= 4)"/>
  <assert test="size(factor) == 1 or axes &lt;= size(factor) &lt;= rank(in)">factor takes one number, or one for each axis</assert>
  <assert test="min(factor[j] for j in range(size(factor))) >= 1">factor must be at least 1</assert>

  <map out="means0">in * 1.0</map>
  <for var="axis" to="max(axes, size(factor))">
    <let name="n" value="max(factor[axis % size(factor)], 1)"/>
    <map out="means{axis + 1}" index="i{j} for j in range(rank(in))"
         shape="dim(means{axis}, j) // (n if j == axis else 1) for j in range(rank(in))">
      sum(means{axis}[i{j} * {n} + k if j == axis else i{j} for j in range(rank(in))] for k in range({n})) / {n}
    </map>
  </for>
  <map out="out">means{max(axes, size(factor))}</map>
</graph>
