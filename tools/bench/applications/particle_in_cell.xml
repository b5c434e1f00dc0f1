<!-- Electrons on a ring of 1,024 cells: their charge is shared between two nodes, summed into a field, and that pushes them. -->
<graph name="particle_in_cell">
  <input name="places" type="float" shape="n"/>
  <input name="speeds" type="float" shape="n"/>
  <output name="o"/>
  <repeat count="4">
    <carry name="p" init="places" next="p2"/>
    <carry name="v" init="speeds" next="v2" final="o"/>
    <map out="left">int(floor(p)) % 1024</map>
    <map out="right">(left + 1) % 1024</map>
    <map out="past">p - floor(p)</map>
    <map out="short">1 - past</map>
    <scatter in="short" at="left" shape="1024" out="from_right"/>
    <scatter in="past" at="right" shape="1024" out="from_left"/>
    <map out="density">(from_left + from_right) * 1024 / n</map>
    <reduce op="mean" in="density" out="ions"/>
    <map out="charge">density - ions</map>
    <scan in="charge" out="enclosed"/>
    <reduce op="mean" in="enclosed" out="level"/>
    <map out="field">enclosed - charge / 2 - level</map>
    <map out="v2" index="i">v[i] + 0.1 * (short[i] * field[left[i]] + past[i] * field[right[i]])</map>
    <map out="p2">(p + v2) % 1024</map>
  </repeat>
</graph>
