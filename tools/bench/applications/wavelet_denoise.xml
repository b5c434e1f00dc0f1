<!-- Three levels of Daubechies' four-tap wavelet on a periodic picture, a soft threshold on the details, and the way back. -->
<graph name="wavelet_denoise">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <const name="bank" type="float" shape="2, 4">0.48296291 0.8365163 0.22414387 -0.12940952  -0.12940952 -0.22414387 0.8365163 -0.48296291</const>
  <map out="level{0}">a</map>
  <for var="j" to="3">
    <map out="rows" index="b, y, x" shape="2, h >> j, w >> j + 1" border="wrap">sum(bank[b, k] * level{j}[y, 2 * x + k] for k in range(4))</map>
    <map out="bands" index="c, b, y, x" shape="2, 2, h >> j + 1, w >> j + 1" border="wrap">sum(bank[c, k] * rows[b, 2 * y + k, x] for k in range(4))</map>
    <map out="level{j + 1}">bands[0, 0]</map>
    <map out="shrunk">sign(bands) * max(abs(bands) - 0.2, 0)</map>
    <map out="kept" index="c, b, y, x">shrunk[c, b, y, x] if c + b > 0 else clean{j + 1}[y, x]</map>
    <map out="tall" index="b, y, x" shape="2, h >> j, w >> j + 1" border="wrap">sum(bank[c, y % 2 + 2 * k] * kept[c, b, y // 2 - k, x] for c in range(2) for k in range(2))</map>
    <map out="clean{j}" index="y, x" shape="h >> j, w >> j" border="wrap">sum(bank[b, x % 2 + 2 * k] * tall[b, y, x // 2 - k] for b in range(2) for k in range(2))</map>
  </for>
  <map out="clean{3}">level3</map>
  <map out="o">clean0</map>
</graph>
