<!-- Moves an image by a shift such as `register` finds, as scipy.ndimage.shift with order=1. `shift` has a number
     for each axis or, for a stack, a row of them for each frame. Any further axes are channels. Where nothing
     moves in, or the shift is beyond `reach`, the result is `fill`. A small reach lets a stack that is larger
     than memory be read in strips. -->
<graph name="shift">
  <param name="fill" default="0"/>
  <param name="reach" type="int" default="max(dim(in, j) for j in range(rank(in)))"/>
  <input name="in"/>
  <input name="shift"/>
  <output name="out"/>
  <let name="stacked" value="rank(shift) - 1"/>
  <let name="axes" value="dim(shift, -1)"/>
  <assert test="0 &lt;= stacked &lt;= 1 and stacked + axes &lt;= rank(in) and (not stacked or dim(shift, 0) == dim(in, 0))">
    shift needs a number for each axis, or a row of them for each frame of a stack
  </assert>

  <map out="moved0">in * 1.0</map>
  <for var="axis" from="stacked" to="stacked + axes">
    <map out="by">shift[..., axis - stacked, None]</map>
    <map out="moved{axis - stacked + 1}" index="i{j} for j in range(rank(in))" shape="dim(in, j) for j in range(rank(in))">
      back = -by[i0 if j &lt; stacked else 0 for j in range(stacked + 1)];
      near = i{axis} + clamp(int(floor(back)), -reach, reach);
      far = i{axis} + clamp(int(ceil(back)), -reach, reach);
      a = moved{axis - stacked}[near if j == axis else i{j} for j in range(rank(in))];
      b = moved{axis - stacked}[far if j == axis else i{j} for j in range(rank(in))];
      between = where(isinf(a), a + b, a + (b - a) * (back - floor(back)));
      where(near >= 0 and far &lt; dim(in, axis) and abs(back) &lt;= reach, between, fill)
    </map>
  </for>
  <map out="out">moved{axes}</map>
</graph>
