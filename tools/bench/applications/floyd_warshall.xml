<!-- The shortest paths between all pairs, through one more place at each step. -->
<graph name="floyd_warshall">
  <input name="a" type="float" shape="n, n"/>
  <output name="o"/>
  <repeat count="n" var="k">
    <carry name="d" init="a" next="shorter" final="o"/>
    <map out="shorter">min(d, d[:, k, None] + d[k])</map>
  </repeat>
</graph>
