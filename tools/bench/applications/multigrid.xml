<!-- One V-cycle for Poisson's equation from a guess of zero, over five levels. -->
<graph name="multigrid">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="f{0}">a</map>
  <for var="j" to="4">
    <map out="u">0.2 * f{j}</map>
    <map out="r" index="y, x" border="zero">f{j}[y,x] - 4 * u[y,x] + u[y-1,x] + u[y+1,x] + u[y,x-1] + u[y,x+1]</map>
    <map out="f{j + 1}">r[::2, ::2] + r[::2, 1::2] + r[1::2, ::2] + r[1::2, 1::2]</map>
    <map out="v" index="y, x" shape="h >> j, w >> j">u[y, x] + e{j + 1}[y // 2, x // 2]</map>
    <map out="e{j}" index="y, x" border="zero">v[y,x] + 0.2 * (f{j}[y,x] - 4 * v[y,x] + v[y-1,x] + v[y+1,x] + v[y,x-1] + v[y,x+1])</map>
  </for>
  <map out="e{4}">0.2 * f4</map>
  <map out="o">e0</map>
</graph>
