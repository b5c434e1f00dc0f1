<!-- Gaussian blur of a grey or colour image, as scipy.ndimage.gaussian_filter. Integers give float. -->
<graph name="gaussian">
  <param name="sigma" type="double" default="1"/>
  <param name="border" type="word" default="reflect"/>
  <input name="in"/>
  <output name="out"/>
  <assert test="rank(in) == 2 or rank(in) == 3">the image must have the shape (h, w) or (h, w, c)</assert>
  <assert test="sigma >= 0">sigma cannot be negative</assert>

  <let name="radius" value="int(4 * abs(sigma) + 0.5)"/>
  <let name="rate" value="-0.5 / max(sigma, 0.1) ** 2"/>
  <!-- An empty array, only for its type: double for an image of doubles, and float for any other. -->
  <map out="precision">abs(length(in[:0]))</map>
  <map out="bell" index="i" shape="2 * radius + 1">exp({type(precision)}(rate) * (i - radius) ** 2)</map>
  <reduce op="sum" in="bell" out="area"/>
  <map out="weights">bell / area</map>

  <!-- The weights need the rank of the image, so there is one set for each rank. -->
  <map out="down2">weights[:, None]</map>
  <map out="down3">weights[:, None, None]</map>
  <map out="across2">weights[None, :]</map>
  <map out="across3">weights[None, :, None]</map>
  <convolve in="in" weights="down{clamp(rank(in), 2, 3)}" border="{border}" out="columns"/>
  <convolve in="columns" weights="across{clamp(rank(in), 2, 3)}" border="{border}" out="out"/>
</graph>
