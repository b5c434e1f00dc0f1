<!-- Metropolis sweeps of a magnet, one colour of a chequerboard at a time. Each site has its own congruential generator. -->
<graph name="ising">
  <input name="a" type="char" shape="h, w"/>
  <input name="seeds" type="uint" shape="h, w"/>
  <output name="o"/>
  <let name="beta" value="0.44"/>
  <map out="colour" index="y, x" shape="h, w">(y + x) % 2</map>
  <repeat count="10">
    <carry name="spins" init="a" next="swept" final="o"/>
    <carry name="state" init="seeds" next="drawn"/>
    <map out="drawn">state * uint(1664525) + uint(1013904223)</map>
    <map out="chance">(drawn >> 8) / 2 ** 24</map>
    <map out="s{0}">spins</map>
    <for var="c" to="2">
      <map out="field" index="y, x" border="wrap">s{c}[y-1, x] + s{c}[y+1, x] + s{c}[y, x-1] + s{c}[y, x+1]</map>
      <map out="flips">colour == c and chance &lt; exp(-2 * beta * s{c} * field)</map>
      <map out="s{c + 1}">char(where(flips, -s{c}, s{c}))</map>
    </for>
    <map out="swept">s2</map>
  </repeat>
</graph>
