<!-- The chance that 64 boosted decision trees of depth 6 give each row. The children of node k are 2 k + 1 and 2 k + 2. -->
<graph name="boosted_trees">
  <input name="a" type="float" shape="n, 32"/>
  <input name="features" type="int" shape="64, 63"/>
  <input name="limits" type="float" shape="64, 63"/>
  <input name="leaves" type="float" shape="64, 64"/>
  <output name="o"/>
  <map out="roots" shape="n, 64">0</map>
  <repeat count="6">
    <carry name="node" init="roots" next="child" final="reached"/>
    <map out="values" index="i, t">a[i, features[t, node[i, t]]]</map>
    <map out="bounds" index="i, t">limits[t, node[i, t]]</map>
    <map out="child">2 * node + 1 + (values > bounds)</map>
  </repeat>
  <map out="votes" index="i, t">leaves[t, reached[i, t] - 63]</map>
  <reduce op="sum" axis="1" in="votes" out="score"/>
  <map out="o">1 / (1 + exp(-score))</map>
</graph>
