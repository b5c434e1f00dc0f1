<!-- Gaussian blur, as scipy.ndimage.gaussian_filter. `sigma` is one number, or one for each axis.
     Integers give float. -->
<graph name="gaussian">
  <param name="sigma" type="double" list="yes" default="1"/>
  <param name="border" type="word" default="reflect"/>
  <input name="in"/>
  <output name="out"/>
  <let name="axes" value="rank(in) - (rank(in) > 2 and dim(in, -1) &lt;= 4)"/>
  <assert test="size(sigma) == 1 or axes &lt;= size(sigma) &lt;= rank(in)">sigma takes one number, or one for each axis</assert>
  <assert test="min(sigma[j] for j in range(size(sigma))) >= 0">sigma cannot be negative</assert>

  <!-- An empty array, only for its type: double for an image of doubles, and float for any other. -->
  <map out="precision">length(1.0 * abs(in[:0]))</map>
  <map out="pass0">in</map>
  <for var="axis" to="max(axes, size(sigma))">
    <let name="radius" value="int(4 * abs(sigma[axis % size(sigma)]) + 0.5)"/>
    <let name="bell" value="exp(-0.5 * (k / max(sigma[axis % size(sigma)], 0.1)) ** 2) for k in range(-radius, radius + 1)"/>
    <let name="area" value="sum(bell[k] for k in range(size(bell)))"/>
    <let name="weights_list" value="bell[k] / area for k in range(size(bell))"/>
    <const name="weights" type="{type(precision)}" shape="size(bell) if j == axis else 1 for j in range(rank(in))">weights_list</const>
    <convolve in="pass{axis}" weights="weights" border="{border}" out="pass{axis + 1}"/>
  </for>
  <map out="out">pass{max(axes, size(sigma))}</map>
</graph>
