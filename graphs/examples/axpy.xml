<!-- a * x + y, by a kernel that includes a helper file and updates y in place. -->
<graph name="axpy">
  <param name="a" type="float" default="2"/>
  <input name="x" type="float" shape="n"/>
  <input name="y" type="float" shape="n"/>
  <output name="result"/>

  <kernel src="axpy.cl" global="n">
    <arg name="a" value="a"/>
    <arg name="x" in="x"/>
    <arg name="y" in="y" out="result"/>
  </kernel>
</graph>
