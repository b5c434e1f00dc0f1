<!-- Two of Kipf and Welling's layers: a product with weights, a sum over each node's neighbours, and a rectifier. -->
<graph name="graph_convolution">
  <input name="a" type="float" shape="n, 32"/>
  <input name="starts" type="int"/>
  <input name="columns" type="int" shape="terms"/>
  <input name="values" type="float" shape="terms"/>
  <input name="weights" type="float" shape="2, 32, 32"/>
  <output name="o"/>
  <map out="features{0}">a</map>
  <for var="j" to="2">
    <matmul a="features{j}" b="weights[j]" out="messages"/>
    <map out="received" index="i, c" shape="n, 32">sum(values[k] * messages[columns[k], c] for k in range(starts[i], starts[i + 1]))</map>
    <map out="features{j + 1}">max(received, 0)</map>
  </for>
  <map out="o">features2</map>
</graph>
