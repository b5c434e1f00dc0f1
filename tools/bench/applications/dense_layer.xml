<!-- A matrix product written as a sum, with a bias and a rectifier. -->
<graph name="dense_layer">
  <input name="a" type="float" shape="n, m"/>
  <input name="b" type="float" shape="m, w"/>
  <input name="bias" type="float" shape="w"/>
  <output name="o"/>
  <map out="o" index="y, x" shape="n, w">max(sum(a[y, k] * b[k, x] for k in range(m)) + bias[x], 0)</map>
</graph>
