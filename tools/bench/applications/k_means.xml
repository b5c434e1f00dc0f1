<!-- Five of Lloyd's steps for 16 clusters in 8 dimensions, by broadcasting. -->
<graph name="k_means">
  <input name="p" type="float" shape="n, 8"/>
  <output name="o"/>
  <repeat count="5">
    <carry name="centres" init="p[:16]" next="moved" final="o"/>
    <map out="squares">(p[:, None, :] - centres) ** 2</map>
    <reduce op="sum" axis="2" in="squares" out="apart"/>
    <reduce op="argmin" axis="1" in="apart" out="nearest"/>
    <map out="member" index="i, k" shape="n, 16">float(nearest[i] == k)</map>
    <map out="shares">member[:, :, None] * p[:, None, :]</map>
    <reduce op="sum" axis="0" in="shares" out="totals"/>
    <reduce op="sum" axis="0" in="member" out="counts"/>
    <map out="moved">totals / counts[:, None]</map>
  </repeat>
</graph>
