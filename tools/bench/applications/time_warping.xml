<!-- The distance from one query to each of many series, by dynamic time warping: a table filled cell by cell, for all at once. -->
<graph name="time_warping">
  <input name="a" type="float" shape="n, 64"/>
  <input name="query" type="float" shape="48"/>
  <output name="o"/>
  <map out="far" shape="n">1e30</map>
  <map out="first" index="j, i" shape="65, n">0.0 if j == 0 else 1e30</map>
  <repeat count="48" var="t">
    <carry name="above" init="first" next="row" final="last"/>
    <buffer name="row" type="float" shape="65, n"/>
    <map out="row[0]">far</map>
    <repeat count="64" var="j">
      <carry name="left" init="far" next="here"/>
      <map out="here">(a[:, j] - query[t]) ** 2 + min(left, min(above[j], above[j + 1]))</map>
      <map out="row[j + 1]">here</map>
    </repeat>
  </repeat>
  <map out="o">sqrt(last[64])</map>
</graph>
