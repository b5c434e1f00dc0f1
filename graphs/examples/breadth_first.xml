<!-- The number of edges from `source` to every vertex, or -1. Line v of `edges` lists the vertices that v leads
     to; write -1 for a vertex that leads nowhere. -->
<graph name="breadth-first">
  <param name="source" type="int" default="0"/>
  <input name="edges" type="int" ragged="yes"/>
  <output name="distance"/>
  <output name="levels"/>
  <assert test="0 &lt;= source &lt; edges.count">source must be a vertex</assert>

  <map out="start" index="v" shape="edges.count">where(v == source, 0, -1)</map>
  <repeat count="edges.count" var="level" until="reached == 0" steps="levels">
    <carry name="known" init="start" next="wider" final="distance"/>
    <buffer name="reached" type="int" shape=""/>
    <kernel src="breadth_first.cl" global="edges.count">
      <arg name="neighbours" in="edges"/> <arg name="starts" in="edges.offsets"/>
      <arg name="level" value="level"/>
      <arg name="distance" in="known" out="wider"/>
      <arg name="reached" out="reached"/>
    </kernel>
  </repeat>
</graph>
