<!-- The brightness of an RGB or RGBA image, by the weights of ITU-R BT.601. Integers give float. -->
<graph name="grey">
  <input name="in" shape="h, w, channels"/>
  <output name="out"/>
  <assert test="channels == 3 or channels == 4">the image must have 3 or 4 channels</assert>

  <map out="out">0.299 * in[:, :, 0] + 0.587 * in[:, :, 1] + 0.114 * in[:, :, 2]</map>
</graph>
