<!-- Ten steps of PageRank over a list of links: a gather from their sources, and a scatter to their targets. -->
<graph name="page_rank">
  <input name="start" type="float" shape="n"/>
  <input name="sources" type="int" shape="links"/>
  <input name="targets" type="int" shape="links"/>
  <output name="o"/>
  <map out="one">1.0</map>
  <scatter in="one" at="sources" shape="n" out="degree"/>
  <repeat count="10">
    <carry name="score" init="start" next="better" final="o"/>
    <map out="share">score / degree</map>
    <map out="sent" index="k" shape="links">share[sources[k]]</map>
    <scatter in="sent" at="targets" shape="n" out="received"/>
    <map out="better">0.15 + 0.85 * received</map>
  </repeat>
</graph>
