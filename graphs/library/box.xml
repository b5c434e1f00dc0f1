<!-- The mean of a square window, as scipy.ndimage.uniform_filter. Integers give float. -->
<graph name="box">
  <param name="size" type="int" default="3"/>
  <param name="border" type="word" default="reflect"/>
  <input name="in"/>
  <output name="out"/>
  <assert test="rank(in) == 2 or rank(in) == 3">the image must have the shape (h, w) or (h, w, c)</assert>
  <assert test="size >= 1">size must be at least 1</assert>

  <!-- An even window has its extra element before the centre, and a convolution flips it: so the weights
       always have an odd length, and may start with a 0. -->
  <let name="length" value="size // 2 * 2 + 1"/>
  <map out="ones" index="i" shape="length">float(i >= length - size)</map>
  <map out="down2">ones[:, None]</map>
  <map out="down3">ones[:, None, None]</map>
  <map out="across2">ones[None, :]</map>
  <map out="across3">ones[None, :, None]</map>
  <convolve in="in" weights="down{clamp(rank(in), 2, 3)}" border="{border}" out="columns"/>
  <convolve in="columns" weights="across{clamp(rank(in), 2, 3)}" border="{border}" out="sums"/>
  <map out="out">sums / size / size</map>
</graph>
