<!-- Stretches the finite values to run from `low` to `high`. If they are all equal they become `low`. -->
<graph name="normalise">
  <param name="low" default="0"/>
  <param name="high" default="1"/>
  <input name="in"/>
  <output name="out"/>

  <!-- The extremes keep the type of the input, so that large integers keep their digits. -->
  <buffer name="for_least" type="{type(in)}"/>
  <buffer name="for_most" type="{type(in)}"/>
  <buffer name="top" type="{type(in)}"/>
  <buffer name="bottom" type="{type(in)}"/>
  <map out="top">inf</map>
  <map out="bottom">-inf</map>
  <map out="for_least">where(isfinite(in), in, top)</map>
  <map out="for_most">where(isfinite(in), in, bottom)</map>
  <reduce op="min" in="for_least" out="least"/>
  <reduce op="max" in="for_most" out="most"/>

  <!-- A difference that wraps around is so large that floats serve for it. -->
  <map out="range">d = most - least; where(d >= 0, d, 1.0 * most - least)</map>
  <map out="out">
    d = in - least;
    low + (high - low) * (where(d >= 0, d, 1.0 * in - least) / where(range > 0, range, 1))
  </map>
</graph>
