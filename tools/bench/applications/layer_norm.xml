<!-- A residual sum, normalised along each row, scaled, and passed through GELU. -->
<graph name="layer_norm">
  <input name="a" type="float" shape="n, w"/>
  <input name="b" type="float" shape="n, w"/>
  <input name="gain" type="float" shape="w"/>
  <output name="o"/>
  <map out="x">a + b</map>
  <reduce op="mean" axis="1" keepdims="yes" in="x" out="centre"/>
  <map out="squares">(x - centre) ** 2</map>
  <reduce op="mean" axis="1" keepdims="yes" in="squares" out="variance"/>
  <map out="z">(x - centre) / sqrt(variance + 1e-5) * gain</map>
  <map out="o">0.5 * z * (1 + tanh(0.7978846 * (z + 0.044715 * z ** 3)))</map>
</graph>
