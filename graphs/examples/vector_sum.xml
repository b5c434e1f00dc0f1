<!-- Adds four vectors with three launches of one kernel. The first two do not wait for each other. -->
<graph name="vector-sum">
  <input name="a" type="float" shape="n"/>
  <input name="b" type="float" shape="n"/>
  <input name="c" type="float" shape="n"/>
  <input name="d" type="float" shape="n"/>
  <output name="total" type="float" shape="n"/>
  <buffer name="front" type="float" shape="n"/>
  <buffer name="back" type="float" shape="n"/>

  <kernel name="a + b" src="vector_sum.cl" global="n">
    <arg name="left" in="a"/> <arg name="right" in="b"/> <arg name="result" out="front"/>
  </kernel>
  <kernel name="c + d" src="vector_sum.cl" global="n">
    <arg name="left" in="c"/> <arg name="right" in="d"/> <arg name="result" out="back"/>
  </kernel>
  <kernel name="both" src="vector_sum.cl" global="n">
    <arg name="left" in="front"/> <arg name="right" in="back"/> <arg name="result" out="total"/>
  </kernel>
</graph>
