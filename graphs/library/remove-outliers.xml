<!-- Replaces hot pixels by the median around them, as tomopy.remove_outlier. A pixel is hot if it exceeds that
     median by more than `excess`, or is NaN. Each page of a stack is treated by itself. The type is kept. -->
<graph name="remove-outliers">
  <param name="excess"/>
  <param name="size" type="int" default="3"/>
  <input name="in"/>
  <output name="out" type="{type(in)}"/>
  <let name="axes" value="rank(in) - (rank(in) > 2 and dim(in, -1) &lt;= 4)"/>

  <median in="in" size="size if axes - 2 &lt;= j &lt; axes else 1 for j in range(rank(in))" out="usual"/>
  <map out="out">where(isnan(in) or (in > usual and in - usual > excess), usual, in)</map>
</graph>
