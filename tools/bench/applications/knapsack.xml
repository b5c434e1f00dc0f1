<!-- The greatest worth that fits in each capacity, by Bellman's table: one more item is allowed at each step. -->
<graph name="knapsack">
  <input name="empty" type="int" shape="capacity"/>
  <input name="weights" type="int" shape="items"/>
  <input name="worths" type="int" shape="items"/>
  <output name="o"/>
  <repeat count="items" var="t">
    <carry name="best" init="empty" next="better" final="o"/>
    <map out="better" index="c">max(best[c], best[c - weights[t]] + worths[t]) if c >= weights[t] else best[c]</map>
  </repeat>
</graph>
