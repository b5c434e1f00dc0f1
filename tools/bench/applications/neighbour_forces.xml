<!-- Lennard-Jones forces in a periodic box, from each atom's list of 32 neighbours, tapered to nothing at a cutoff. -->
<graph name="neighbour_forces">
  <input name="p" type="float" shape="n, 3"/>
  <input name="near" type="int" shape="n, 32"/>
  <input name="box" type="float" shape="3"/>
  <output name="o"/>
  <map out="apart" index="i, k, c" shape="n, 32, 3">p[i, c] - p[near[i, k], c]</map>
  <map out="d">apart - box * rint(apart / box)</map>
  <map out="squares">d ** 2</map>
  <reduce op="sum" axis="2" keepdims="yes" in="squares" out="r2"/>
  <map out="push">s = 1 / r2 ** 3; 24 * s * (2 * s - 1) / r2 * max(1 - r2 / 4.5, 0) * d</map>
  <reduce op="sum" axis="1" in="push" out="o"/>
</graph>
