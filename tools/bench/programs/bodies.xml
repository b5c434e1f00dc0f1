<!-- Vectors, and a loop over a size. -->
<graph name="bodies">
  <program name="p" src="bodies.cl"/>
  <input name="a" type="float4" shape="n"/>
  <output name="o" type="float4" shape="n"/>
  <kernel program="p" entry="pull" global="round_up(n, 256)" local="256">
    <arg name="bodies" in="a"/> <arg name="pulls" out="o"/>
  </kernel>
</graph>
