<!-- Reaction and diffusion of two chemicals on a periodic plate. -->
<graph name="gray_scott">
  <input name="a" type="float" shape="h, w"/>
  <input name="b" type="float" shape="h, w"/>
  <output name="o"/>
  <const name="laplace" type="float" shape="3, 3">0 1 0  1 -4 1  0 1 0</const>
  <repeat count="30">
    <carry name="u" init="a" next="u2" final="o"/>
    <carry name="v" init="b" next="v2"/>
    <convolve in="u" weights="laplace" border="wrap" out="lu"/>
    <convolve in="v" weights="laplace" border="wrap" out="lv"/>
    <map out="reaction">u * v ** 2</map>
    <map out="u2">u + 0.16 * lu - reaction + 0.035 * (1 - u)</map>
    <map out="v2">v + 0.08 * lv + reaction - 0.1 * v</map>
  </repeat>
</graph>
