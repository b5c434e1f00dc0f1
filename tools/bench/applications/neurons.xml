<!-- Morris and Lecar's model of a nerve cell, stepped through 20 ms for many currents. -->
<graph name="neurons">
  <input name="current" type="float" shape="n"/>
  <output name="o"/>
  <map out="rest" shape="n">-60.0</map>
  <map out="shut" shape="n">0.0</map>
  <repeat count="200">
    <carry name="v" init="rest" next="v2" final="o"/>
    <carry name="gate" init="shut" next="gate2"/>
    <map out="calcium">(1 + tanh((v + 1.2) / 18)) / 2</map>
    <map out="settled">(1 + tanh((v - 2) / 30)) / 2</map>
    <map out="v2">v + 0.005 * (current - 2 * (v + 60) - 4.4 * calcium * (v - 120) - 8 * gate * (v + 84))</map>
    <map out="gate2">gate + 0.004 * (settled - gate) * cosh((v - 2) / 60)</map>
  </repeat>
</graph>
