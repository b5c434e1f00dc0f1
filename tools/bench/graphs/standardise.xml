<!-- Gives each column a mean of 0 and a variance of 1: reductions across the rows. -->
<graph name="standardise">
  <input name="x" type="float" shape="rows, w"/>
  <output name="result"/>

  <reduce op="mean" in="x" axis="0" out="centre"/>
  <map out="centred">x - centre</map>
  <map out="squares">centred * centred</map>
  <reduce op="mean" in="squares" axis="0" out="variance"/>
  <map out="result">centred / sqrt(variance)</map>
</graph>
