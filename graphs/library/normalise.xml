<!-- Stretches the finite values to run from `low` to `high`. If they are all equal they become `low`. -->
<graph name="normalise">
  <param name="low" default="0"/>
  <param name="high" default="1"/>
  <input name="in"/>
  <output name="out"/>

  <map out="for_least">where(isfinite(in), in, inf)</map>
  <map out="for_most">where(isfinite(in), in, -inf)</map>
  <reduce op="min" in="for_least" out="least"/>
  <reduce op="max" in="for_most" out="most"/>
  <map out="out">low + (high - low) * ((in - least) / where(most > least, most - least, 1))</map>
</graph>
