<!-- Azimuthal integration of a diffraction picture: the mean of the good pixels in 1,024 rings, corrected for solid angle and polarisation. -->
<graph name="powder_rings">
  <input name="counts" type="ushort" shape="h, w"/>
  <input name="good" type="uchar" shape="h, w"/>
  <input name="angle" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="slant">cos(angle)</map>
  <map out="signal">where(good, counts / (slant ** 3 * (1 + slant ** 2) / 2), 0)</map>
  <histogram in="angle" weights="signal" bins="1024" min="0" max="1" out="totals"/>
  <histogram in="angle" weights="good" bins="1024" min="0" max="1" out="pixels"/>
  <map out="o">totals / max(pixels, 1)</map>
</graph>
