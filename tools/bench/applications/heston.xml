<!-- Prices after a year of Heston's random volatility. Each path has a congruential generator, and Box and Muller's normals. -->
<graph name="heston">
  <input name="seeds" type="uint" shape="n"/>
  <output name="o"/>
  <map out="none" shape="n">0.0</map>
  <map out="usual" shape="n">0.09</map>
  <repeat count="50">
    <carry name="growth" init="none" next="growth2" final="grown"/>
    <carry name="variance" init="usual" next="variance2"/>
    <carry name="state" init="seeds" next="second"/>
    <map out="first">state * uint(1664525) + uint(1013904223)</map>
    <map out="second">first * uint(1664525) + uint(1013904223)</map>
    <map out="radius">sqrt(-2 * log(((first >> 8) + 1) / 2 ** 24))</map>
    <map out="angle">2 * pi * (second >> 8) / 2 ** 24</map>
    <map out="shock">radius * cos(angle)</map>
    <map out="tremor">-0.6 * shock + 0.8 * radius * sin(angle)</map>
    <map out="v">max(variance, 0)</map>
    <map out="growth2">growth + 0.02 * (0.03 - v / 2) + sqrt(0.02 * v) * shock</map>
    <map out="variance2">variance + 0.04 * (0.09 - v) + 0.15 * sqrt(0.02 * v) * tremor</map>
  </repeat>
  <map out="o">100 * exp(grown)</map>
</graph>
