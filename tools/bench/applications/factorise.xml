<!-- A table as the product of two positive ones of rank 16: Lee and Seung's updates for the Kullback-Leibler divergence. -->
<graph name="factorise">
  <input name="a" type="float" shape="n, m"/>
  <input name="first_left" type="float" shape="n, 16"/>
  <input name="first_right" type="float" shape="16, m"/>
  <output name="o"/>
  <repeat count="3">
    <carry name="left" init="first_left" next="new_left"/>
    <carry name="right" init="first_right" next="new_right" final="o"/>
    <matmul a="left" b="right" out="fit"/>
    <map out="ratio">a / fit</map>
    <map out="right_turned" index="j, k" shape="m, 16">right[k, j]</map>
    <matmul a="ratio" b="right_turned" out="left_pull"/>
    <reduce op="sum" axis="1" in="right" out="right_sums"/>
    <map out="new_left">left * left_pull / right_sums</map>

    <matmul a="new_left" b="right" out="new_fit"/>
    <map out="new_ratio">a / new_fit</map>
    <map out="left_turned" index="k, i" shape="16, n">new_left[i, k]</map>
    <matmul a="left_turned" b="new_ratio" out="right_pull"/>
    <reduce op="sum" axis="0" in="new_left" out="left_sums"/>
    <map out="new_right">right * right_pull / left_sums[:, None]</map>
  </repeat>
</graph>
