<!-- A MobileNet block: a 3 x 3 filter for each of 32 channels, then a product to 64, each with a bias and ReLU6. -->
<graph name="separable_layer">
  <input name="a" type="float" shape="n, h, w, 32"/>
  <input name="taps" type="float" shape="3, 3, 32"/>
  <input name="shift" type="float" shape="32"/>
  <input name="weights" type="float" shape="32, 64"/>
  <input name="bias" type="float" shape="64"/>
  <output name="o"/>
  <map out="filtered" index="b, y, x, c" border="zero">sum(a[b, y + j - 1, x + i - 1, c] * taps[j, i, c] for j in range(3) for i in range(3))</map>
  <map out="hidden">clamp(filtered + shift, 0, 6)</map>
  <matmul a="hidden" b="weights" out="mixed"/>
  <map out="o">clamp(mixed + bias, 0, 6)</map>
</graph>
