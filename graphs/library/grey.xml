<!-- The brightness of RGB or RGBA pictures, by the weights of ITU-R BT.601. Integers give float. -->
<graph name="grey">
  <input name="in"/>
  <output name="out"/>
  <assert test="rank(in) > 2 and 3 &lt;= dim(in, -1) &lt;= 4">the image must have 3 or 4 channels</assert>

  <map out="out">0.299 * in[..., 0] + 0.587 * in[..., 1] + 0.114 * in[..., 2]</map>
</graph>
