<!-- The end of an SE-ResNet block: two small layers turn the channels' means into their gains, and the shortcut is added. -->
<graph name="squeeze_excite">
  <input name="a" type="float" shape="n, 128, h, w"/>
  <input name="shortcut" type="float" shape="n, 128, h, w"/>
  <input name="narrow" type="float" shape="128, 8"/>
  <input name="widen" type="float" shape="8, 128"/>
  <output name="o"/>
  <reduce op="mean" axis="2, 3" in="a" out="means"/>
  <matmul a="means" b="narrow" out="sums"/>
  <map out="hidden">max(sums, 0)</map>
  <matmul a="hidden" b="widen" out="scores"/>
  <map out="gain">1 / (1 + exp(-scores))</map>
  <map out="o">max(a * gain[:, :, None, None] + shortcut, 0)</map>
</graph>
