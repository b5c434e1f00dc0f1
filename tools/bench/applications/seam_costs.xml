<!-- Seam carving's table for each frame: the least energy of any path from the top row down to each pixel. -->
<graph name="seam_costs">
  <input name="a" type="float" shape="n, h, w"/>
  <output name="o" type="float" shape="n, h, w"/>
  <map out="energy" index="f, y, x">abs(a[f, y, x+1] - a[f, y, x-1]) + abs(a[f, y+1, x] - a[f, y-1, x])</map>
  <map out="none" shape="n, w">0.0</map>
  <repeat count="h" var="t">
    <carry name="above" init="none" next="here"/>
    <map out="best" index="f, x">min(min(above[f, x-1], above[f, x]), above[f, x+1])</map>
    <map out="here">energy[:, t] + best</map>
    <map out="o[:, t]">here</map>
  </repeat>
</graph>
