<!-- A function of two scalars, two vectors of different lengths and a ragged matrix. Each line of `rows` holds
     the coefficients of one polynomial, the highest first. -->
<graph name="mixed-arguments">
  <param name="gain" type="float" default="1"/>
  <param name="offset" type="int" default="0"/>
  <input name="x" type="float" shape="n"/>
  <input name="weights" type="float" shape="m"/>
  <input name="rows" type="float" ragged="yes"/>
  <output name="result" type="float" shape="n, rows.count"/>
  <assert test="m > 0">there must be at least one weight</assert>

  <kernel src="mixed_arguments.cl" global="rows.count, n">
    <arg name="gain" value="gain"/> <arg name="offset" value="offset"/>
    <arg name="x" in="x"/> <arg name="weights" in="weights"/> <arg name="m" value="m"/>
    <arg name="rows" in="rows"/> <arg name="starts" in="rows.offsets"/>
    <arg name="result" out="result"/>
  </kernel>
</graph>
