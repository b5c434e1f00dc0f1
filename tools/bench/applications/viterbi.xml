<!-- For each sequence of symbols, the score of the likeliest path to each of a hidden Markov model's 16 states. -->
<graph name="viterbi">
  <input name="symbols" type="uchar" shape="n, length"/>
  <input name="moves" type="float" shape="16, 16"/>
  <input name="emits" type="float" shape="256, 16"/>
  <output name="o"/>
  <map out="even" shape="n, 16">0.0</map>
  <repeat count="length" var="t">
    <carry name="best" init="even" next="longer" final="o"/>
    <map out="options">best[:, :, None] + moves</map>
    <reduce op="max" axis="1" in="options" out="reached"/>
    <map out="longer" index="i, k">reached[i, k] + emits[symbols[i, t], k]</map>
  </repeat>
</graph>
