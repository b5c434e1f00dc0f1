<!-- What follows ResNet's first filter in training: normalisation by the batch, ReLU, and the greatest of 3 x 3 at every other pixel. -->
<graph name="norm_and_pool">
  <input name="a" type="float" shape="n, h, w, 64"/>
  <input name="gain" type="float" shape="64"/>
  <input name="bias" type="float" shape="64"/>
  <output name="o"/>
  <reduce op="mean" axis="0, 1, 2" in="a" out="mean"/>
  <reduce op="std" axis="0, 1, 2" in="a" out="spread"/>
  <map out="active">max((a - mean) / sqrt(spread ** 2 + 1e-5) * gain + bias, 0)</map>
  <map out="o" index="b, y, x, c" shape="n, h // 2, w // 2, 64">max(active[b, 2 * y + j, 2 * x + i, c] for j in range(-1, 2) for i in range(-1, 2))</map>
</graph>
