<!-- Scaled dot-product attention, for several heads of 64 features: a softmax between two products. -->
<graph name="attention">
  <input name="q" type="float" shape="heads, n, 64"/>
  <input name="k" type="float" shape="heads, n, 64"/>
  <input name="v" type="float" shape="heads, n, 64"/>
  <output name="o"/>
  <map out="turned" index="b, c, j" shape="heads, 64, n">k[b, j, c]</map>
  <matmul a="q" b="turned" out="products"/>
  <map out="scores">products / 8</map>
  <reduce op="max" axis="2" keepdims="yes" in="scores" out="top"/>
  <map out="e">exp(scores - top)</map>
  <reduce op="sum" axis="2" keepdims="yes" in="e" out="total"/>
  <map out="weights">e / total</map>
  <matmul a="weights" b="v" out="o"/>
</graph>
