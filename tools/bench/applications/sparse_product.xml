<!-- A matrix in compressed rows times a vector. -->
<graph name="sparse_product">
  <input name="v" type="float" shape="n"/>
  <input name="starts" type="int"/>
  <input name="columns" type="int" shape="terms"/>
  <input name="values" type="float" shape="terms"/>
  <output name="o"/>
  <map out="o" index="i" shape="n">sum(values[k] * v[columns[k]] for k in range(starts[i], starts[i + 1]))</map>
</graph>
