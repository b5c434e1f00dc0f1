<!-- An ultrasound picture of one plane wave, by delay and sum of 64 elements' baseband echoes. Lengths are in samples. -->
<graph name="beamformer">
  <input name="echoes" type="cfloat" shape="64, 1024"/>
  <input name="depths" type="float" shape="h"/>
  <input name="sides" type="float" shape="w"/>
  <output name="o"/>
  <map out="aside" index="e, y, x" shape="64, 1, w">sides[x] - 4 * (e - 31.5)</map>
  <map out="z">depths[:, None]</map>
  <map out="delay">z + sqrt(z ** 2 + aside ** 2)</map>
  <map out="aperture">max(1 - (aside / z) ** 2, 0)</map>
  <map out="heard" index="e, y, x" shape="64, h, w">sample(echoes, e, delay[e, y, x])</map>
  <map out="aligned">aperture * heard * exp(0.5j * pi * delay)</map>
  <reduce op="sum" axis="0" in="aligned" out="focused"/>
  <map out="o">abs(focused)</map>
</graph>
