<!-- The root-mean-square difference of two images: maps into one reduction over everything. -->
<graph name="distance">
  <input name="a" type="float" shape="h, w"/>
  <input name="b" type="float" shape="h, w"/>
  <output name="result"/>

  <map out="difference">a - b</map>
  <map out="squares">difference * difference</map>
  <reduce op="mean" in="squares" out="mean_square"/>
  <map out="result">sqrt(mean_square)</map>
</graph>
