<!-- Smoothing that keeps edges: pixels are gathered in a coarse grid of place and brightness, which is blurred and read back. -->
<graph name="bilateral_grid">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <const name="bell" type="float">1 4 6 4 1</const>
  <map out="cell" index="y, x">(y // 8 * (w // 8) + x // 8) * 9 + int(8 * a[y, x] + 0.5)</map>
  <map out="one">1.0</map>
  <scatter in="a" at="cell" shape="h // 8, w // 8, 9" out="grid{0}"/>
  <scatter in="one" at="cell" shape="h // 8, w // 8, 9" out="grid{1}"/>
  <for var="c" to="2">
    <convolve in="grid{c}" weights="bell[None, None, :]" border="zero" out="deep"/>
    <convolve in="deep" weights="bell[None, :, None]" border="zero" out="wide"/>
    <convolve in="wide" weights="bell[:, None, None]" border="zero" out="soft{c}"/>
  </for>
  <map out="o" index="y, x" shape="h, w">j = (y - 3.5) / 8; i = (x - 3.5) / 8; k = 8 * a[y, x];
    sample(soft0, j, i, k) / sample(soft1, j, i, k)</map>
</graph>
