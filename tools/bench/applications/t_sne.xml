<!-- Five steps of exact t-SNE: points in a plane move until their closeness matches a table of affinities. -->
<graph name="t_sne">
  <input name="start" type="float" shape="n, 2"/>
  <input name="affinity" type="float" shape="n, n"/>
  <output name="o"/>
  <repeat count="5">
    <carry name="p" init="start" next="moved" final="o"/>
    <map out="d">p[:, None, :] - p[None, :, :]</map>
    <map out="squares">d ** 2</map>
    <reduce op="sum" axis="2" in="squares" out="apart"/>
    <map out="close">1 / (1 + apart)</map>
    <reduce op="sum" in="close" out="total"/>
    <map out="strength">(affinity - close / (total - n)) * close</map>
    <map out="pulls">strength[:, :, None] * d</map>
    <reduce op="sum" axis="1" in="pulls" out="slope"/>
    <map out="moved">p - n * slope</map>
  </repeat>
</graph>
