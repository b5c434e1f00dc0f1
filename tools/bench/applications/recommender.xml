<!-- The chance of a click, as in DLRM: a layer on 16 numbers, sums of 10 rows from each of 8 tables, the products of all pairs, and two layers. -->
<graph name="recommender">
  <input name="a" type="float" shape="n, 16"/>
  <input name="ids" type="int" shape="n, 8, 10"/>
  <input name="tables" type="float" shape="8, 10000, 32"/>
  <input name="bottom" type="float" shape="16, 32"/>
  <input name="top" type="float" shape="68, 64"/>
  <input name="last" type="float" shape="64"/>
  <output name="o"/>
  <const name="later">1  2 2  3 3 3  4 4 4 4  5 5 5 5 5  6 6 6 6 6 6  7 7 7 7 7 7 7  8 8 8 8 8 8 8 8</const>
  <const name="earlier">0  0 1  0 1 2  0 1 2 3  0 1 2 3 4  0 1 2 3 4 5  0 1 2 3 4 5 6  0 1 2 3 4 5 6 7</const>
  <buffer name="vectors" type="float" shape="n, 9, 32"/>
  <buffer name="features" type="float" shape="n, 68"/>
  <matmul a="a" b="bottom" out="sums"/>
  <map out="dense">max(sums, 0)</map>
  <map out="vectors[:, 0]">dense</map>
  <map out="vectors[:, 1:]" index="i, t, c">sum(tables[t, ids[i, t, k], c] for k in range(10))</map>
  <use graph="transpose"><arg name="in" in="vectors"/> <arg name="order" value="0, 2, 1"/> <arg name="out" out="turned"/></use>
  <matmul a="vectors" b="turned" out="products"/>
  <map out="features[:, :32]">dense</map>
  <map out="features[:, 32:]" index="i, k">products[i, later[k], earlier[k]]</map>
  <matmul a="features" b="top" out="mixed"/>
  <map out="hidden">max(mixed, 0)</map>
  <matmul a="hidden" b="last" out="score"/>
  <map out="o">1 / (1 + exp(-score))</map>
</graph>
