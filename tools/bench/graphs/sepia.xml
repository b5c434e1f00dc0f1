<!-- A colour matrix and a tone curve on interleaved bytes. -->
<graph name="sepia">
  <input name="rgb" type="uchar" shape="h, w, 3"/>
  <output name="result" type="uchar"/>
  <const name="m" type="float" shape="3, 3">0.393 0.769 0.189  0.349 0.686 0.168  0.272 0.534 0.131</const>

  <map out="toned" index="y, x, c" shape="h, w, 3">m[c, 0] * rgb[y, x, 0] + m[c, 1] * rgb[y, x, 1] + m[c, 2] * rgb[y, x, 2]</map>
  <map out="result">255 * sqrt(toned / 255)</map>
</graph>
