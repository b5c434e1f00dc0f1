<!-- One source, built once for int and once for float: the point halfway between neighbours. -->
<graph name="two-types">
  <input name="counts" type="int" shape="n"/>
  <input name="levels" type="float" shape="m"/>
  <output name="mid_counts" type="int" shape="n - 1"/>
  <output name="mid_levels" type="float" shape="m - 1"/>

  <kernel src="two_types.cl" global="n - 1">
    <define name="T" value="int"/>
    <arg name="a" in="counts[:-1]"/> <arg name="b" in="counts[1:]"/> <arg name="middle" out="mid_counts"/>
  </kernel>
  <kernel src="two_types.cl" global="m - 1">
    <define name="T" value="float"/>
    <arg name="a" in="levels[:-1]"/> <arg name="b" in="levels[1:]"/> <arg name="middle" out="mid_levels"/>
  </kernel>
</graph>
