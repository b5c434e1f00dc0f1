<!-- Chebyshev's iteration, which needs no inner products, for a stencil of 27 points whose eigenvalues lie within 19 ± 18. -->
<graph name="chebyshev">
  <input name="a" type="float" shape="d, h, w"/>
  <output name="o"/>
  <map out="stencil" index="k, j, i" shape="3, 3, 3">27.0 if k == 1 and j == 1 and i == 1 else -1.0</map>
  <map out="none" shape="d, h, w">0.0</map>
  <map out="p0">a / 19</map>
  <map out="rho0">18 / 19</map>
  <repeat count="10">
    <carry name="u" init="none" next="u2" final="o"/>
    <carry name="r" init="a" next="r2"/>
    <carry name="p" init="p0" next="p2"/>
    <carry name="rho" init="rho0" next="rho2"/>
    <map out="u2">u + p</map>
    <convolve in="p" weights="stencil" border="zero" out="applied"/>
    <map out="r2">r - applied</map>
    <map out="rho2">1 / (2 * 19 / 18 - rho)</map>
    <map out="p2">rho2 * rho * p + 2 * rho2 / 18 * r2</map>
  </repeat>
</graph>
