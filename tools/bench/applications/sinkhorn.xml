<!-- Optimal transport between even masses, by Sinkhorn's steps on logarithms: a soft minimum of each row, then of each column. -->
<graph name="sinkhorn">
  <input name="cost" type="float" shape="n, m"/>
  <output name="o"/>
  <let name="blur" value="0.05"/>
  <map out="none" shape="m">0.0</map>
  <repeat count="5">
    <carry name="g" init="none" next="g2" final="o"/>
    <map out="across">(g - cost) / blur</map>
    <reduce op="max" axis="1" in="across" out="row_top"/>
    <map out="row_terms">exp(across - row_top[:, None])</map>
    <reduce op="mean" axis="1" in="row_terms" out="row_mean"/>
    <map out="f">-blur * (row_top + log(row_mean))</map>
    <map out="down">(f[:, None] - cost) / blur</map>
    <reduce op="max" axis="0" in="down" out="column_top"/>
    <map out="column_terms">exp(down - column_top)</map>
    <reduce op="mean" axis="0" in="column_terms" out="column_mean"/>
    <map out="g2">-blur * (column_top + log(column_mean))</map>
  </repeat>
</graph>
