<!-- Local contrast: pyramids of eight remapped copies, between which the picture's own pyramid chooses. -->
<graph name="local_laplacian">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="g{0}" index="k, y, x" shape="8, h, w">d = a[y, x] - k / 7; a[y, x] + 0.5 * d * exp(-24.5 * d * d)</map>
  <map out="grey{0}">a</map>
  <for var="j" to="3">
    <map out="rows" index="k, y, x" shape="8, h >> j + 1, w >> j">
      (g{j}[k, 2*y - 1, x] + 3 * (g{j}[k, 2*y, x] + g{j}[k, 2*y + 1, x]) + g{j}[k, 2*y + 2, x]) / 8</map>
    <map out="g{j + 1}" index="k, y, x" shape="8, h >> j + 1, w >> j + 1">
      (rows[k, y, 2*x - 1] + 3 * (rows[k, y, 2*x] + rows[k, y, 2*x + 1]) + rows[k, y, 2*x + 2]) / 8</map>
    <map out="lines" index="y, x" shape="h >> j + 1, w >> j">
      (grey{j}[2*y - 1, x] + 3 * (grey{j}[2*y, x] + grey{j}[2*y + 1, x]) + grey{j}[2*y + 2, x]) / 8</map>
    <map out="grey{j + 1}" index="y, x" shape="h >> j + 1, w >> j + 1">
      (lines[y, 2*x - 1] + 3 * (lines[y, 2*x] + lines[y, 2*x + 1]) + lines[y, 2*x + 2]) / 8</map>
    <map out="detail" index="k, y, x">g{j}[k, y, x] - sample(g{j + 1}, k, y / 2 - 0.25, x / 2 - 0.25)</map>
    <map out="result{j}" index="y, x" shape="h >> j, w >> j">level = 7 * grey{j}[y, x]; k = min(int(level), 6);
      sample(result{j + 1}, y / 2 - 0.25, x / 2 - 0.25) + mix(detail[k, y, x], detail[k + 1, y, x], level - k)</map>
  </for>
  <map out="result{3}" index="y, x">level = 7 * grey3[y, x]; k = min(int(level), 6); mix(g3[k, y, x], g3[k + 1, y, x], level - k)</map>
  <map out="o">result0</map>
</graph>
