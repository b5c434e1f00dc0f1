<!-- Four kernels fill the rows of one buffer at the same time. Each sees its row as an array of its own. -->
<graph name="four-writers">
  <input name="a" type="float" shape="n"/>
  <input name="b" type="float" shape="n"/>
  <output name="table" type="float" shape="4, n"/>

  <kernel src="four_writers.cl" entry="sum" global="n">
    <arg name="a" in="a"/> <arg name="b" in="b"/> <arg name="result" out="table[0]"/>
  </kernel>
  <kernel src="four_writers.cl" entry="difference" global="n">
    <arg name="a" in="a"/> <arg name="b" in="b"/> <arg name="result" out="table[1]"/>
  </kernel>
  <kernel src="four_writers.cl" entry="product" global="n">
    <arg name="a" in="a"/> <arg name="b" in="b"/> <arg name="result" out="table[2]"/>
  </kernel>
  <kernel src="four_writers.cl" entry="quotient" global="n">
    <arg name="a" in="a"/> <arg name="b" in="b"/> <arg name="result" out="table[3]"/>
  </kernel>
</graph>
