<!-- What an Asian option pays on each of many random paths, from their shocks. -->
<graph name="monte_carlo">
  <input name="shocks" type="float" shape="days, n"/>
  <output name="o"/>
  <map out="returns">0.0002 + 0.05 * shocks</map>
  <scan in="returns" axis="0" out="growth"/>
  <map out="price">100 * exp(growth)</map>
  <reduce op="mean" axis="0" in="price" out="usual"/>
  <map out="o">max(usual - 100, 0)</map>
</graph>
