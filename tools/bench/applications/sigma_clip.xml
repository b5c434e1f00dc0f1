<!-- Stacks a telescope's exposures: each is calibrated, and values far from their pixel's mean are left out, twice over. -->
<graph name="sigma_clip">
  <input name="a" type="ushort" shape="24, h, w"/>
  <input name="dark" type="float" shape="h, w"/>
  <input name="flat" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="frames">(a - dark) / flat</map>
  <reduce op="mean" axis="0" in="frames" out="mean0"/>
  <reduce op="std" axis="0" in="frames" out="spread0"/>
  <for var="j" to="2">
    <map out="kept">where(abs(frames - mean{j}) > 2 * spread{j}, nan, frames)</map>
    <reduce op="mean" axis="0" skipnan="yes" in="kept" out="mean{j + 1}"/>
    <reduce op="std" axis="0" skipnan="yes" in="kept" out="spread{j + 1}"/>
  </for>
  <map out="o">mean2</map>
</graph>
