<!-- Weickert's diffusion that enhances coherence: a picture is smoothed along its ridges, which its blurred structure tensor finds. -->
<graph name="coherence_diffusion">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <const name="bell" type="float" shape="5, 5">1 4 6 4 1  4 16 24 16 4  6 24 36 24 6  4 16 24 16 4  1 4 6 4 1</const>
  <map out="window">bell / 256</map>
  <repeat count="5">
    <carry name="u" init="a" next="u2" final="o"/>
    <map out="gx" index="y, x">(u[y, x + 1] - u[y, x - 1]) / 2</map>
    <map out="gy" index="y, x">(u[y + 1, x] - u[y - 1, x]) / 2</map>
    <map out="xx">gx * gx</map>
    <map out="xy">gx * gy</map>
    <map out="yy">gy * gy</map>
    <convolve in="xx" weights="window" border="clamp" out="jxx"/>
    <convolve in="xy" weights="window" border="clamp" out="jxy"/>
    <convolve in="yy" weights="window" border="clamp" out="jyy"/>
    <map out="coherence">(jxx - jyy) ** 2 + 4 * jxy ** 2 + 1e-7</map>
    <map out="along">0.495 * exp(-5e-6 / coherence)</map>
    <map out="cosine">(jxx - jyy) / sqrt(coherence)</map>
    <map out="sine">2 * jxy / sqrt(coherence)</map>
    <map out="fx">(0.01 + along * (1 - cosine)) * gx - along * sine * gy</map>
    <map out="fy">(0.01 + along * (1 + cosine)) * gy - along * sine * gx</map>
    <map out="u2" index="y, x">u[y, x] + 0.1 * (fx[y, x + 1] - fx[y, x - 1] + fy[y + 1, x] - fy[y - 1, x])</map>
  </repeat>
</graph>
