<!-- The wave equation by leapfrog steps: a loop with two carries. -->
<graph name="wave">
  <param name="count" type="int" default="30"/>
  <input name="start" type="float" shape="h, w"/>
  <output name="result" type="float" shape="h, w"/>

  <repeat count="count">
    <carry name="u" init="start" next="after" final="result"/>
    <carry name="before" init="start" next="now"/>
    <map out="around" index="y, x">u[y, x-1] + u[y, x+1] + u[y-1, x] + u[y+1, x]</map>
    <map out="after">2 * u - before + 0.25 * (around - 4 * u)</map>
    <map out="now">u</map>
  </repeat>
</graph>
