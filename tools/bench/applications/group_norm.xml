<!-- Normalisation over groups of eight channels, then a gain for each channel and SiLU. -->
<graph name="group_norm">
  <input name="a" type="float" shape="n, 64, h, w"/>
  <input name="gain" type="float" shape="64"/>
  <output name="o"/>
  <reshape in="a" shape="n, 8, -1" out="groups"/>
  <reduce op="mean" axis="2" keepdims="yes" in="groups" out="centre"/>
  <reduce op="std" axis="2" keepdims="yes" in="groups" out="spread"/>
  <map out="even">(groups - centre) / sqrt(spread ** 2 + 1e-5)</map>
  <reshape in="even" shape="n, 64, h, w" out="back"/>
  <map out="o">z = back * gain[:, None, None]; z / (1 + exp(-z))</map>
</graph>
