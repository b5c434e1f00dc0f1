<!-- A chain of kernels on pixels of four channels. -->
<graph name="grade">
  <program name="p" src="grade.cl"/>
  <input name="a" type="float4" shape="h, w"/>
  <output name="o" type="uchar4" shape="h, w"/>
  <buffer name="bright" type="float4" shape="h, w"/>
  <kernel program="p" entry="expose" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
    <arg name="in" in="a"/> <arg name="out" out="bright"/>
  </kernel>
  <kernel program="p" entry="saturate" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
    <arg name="image" in="bright" out="vivid"/>
  </kernel>
  <kernel program="p" entry="tone" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
    <arg name="in" in="vivid"/> <arg name="out" out="o"/>
  </kernel>
</graph>
