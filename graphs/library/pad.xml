<!-- Adds elements at both ends of each axis, as numpy.pad. `width` is one number, or one for each axis. The
     type is kept. -->
<graph name="pad">
  <param name="width" type="int" list="yes" default="1"/>
  <param name="border" type="word" default="zero"/>
  <input name="in"/>
  <output name="out"/>
  <let name="axes" value="rank(in) - (rank(in) > 2 and dim(in, -1) &lt;= 4)"/>
  <assert test="size(width) == 1 or axes &lt;= size(width) &lt;= rank(in)">width takes one number, or one for each axis</assert>
  <assert test="min(width[j] for j in range(size(width))) >= 0">width cannot be negative</assert>

  <let name="more" value="width[j % size(width)] if j &lt; max(axes, size(width)) else 0 for j in range(rank(in))"/>
  <map out="out" index="i{j} for j in range(rank(in))" shape="dim(in, j) + 2 * more[j] for j in range(rank(in))" border="{border}">
    in[i{j} - more[j] for j in range(rank(in))]
  </map>
</graph>
