<!-- The gradient of a classifier's cross-entropy, from 64 features through 128 units to 16 classes. A column for each unit. -->
<graph name="backpropagation">
  <input name="a" type="float" shape="n, 64"/>
  <input name="labels" type="int" shape="n"/>
  <input name="inner" type="float" shape="64, 128"/>
  <input name="outer" type="float" shape="128, 16"/>
  <output name="o" type="float" shape="80, 128"/>
  <matmul a="a" b="inner" out="sums"/>
  <map out="hidden">tanh(sums)</map>
  <matmul a="hidden" b="outer" out="scores"/>
  <reduce op="max" axis="1" keepdims="yes" in="scores" out="top"/>
  <map out="odds">exp(scores - top)</map>
  <reduce op="sum" axis="1" keepdims="yes" in="odds" out="total"/>
  <map out="wanted" index="i, k" shape="n, 16">labels[i] == k</map>
  <map out="miss">(odds / total - wanted) / n</map>
  <use graph="transpose"><arg name="in" in="outer"/> <arg name="out" out="outer_turned"/></use>
  <matmul a="miss" b="outer_turned" out="back"/>
  <map out="blame">back * (1 - hidden ** 2)</map>
  <use graph="transpose"><arg name="in" in="a"/> <arg name="out" out="a_turned"/></use>
  <use graph="transpose"><arg name="in" in="miss"/> <arg name="out" out="miss_turned"/></use>
  <matmul a="a_turned" b="blame" out="o[:64]"/>
  <matmul a="miss_turned" b="hidden" out="o[64:]"/>
</graph>
