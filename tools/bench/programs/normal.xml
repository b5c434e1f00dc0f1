<!-- A work-item for each row, and then for each column, summing in global memory. -->
<graph name="normal">
  <program name="p" src="normal.cl"/>
  <input name="a" type="float" shape="h, w"/>
  <input name="b" type="float" shape="w"/>
  <output name="o" type="float" shape="w"/>
  <buffer name="between" type="float" shape="h"/>
  <kernel program="p" entry="by_rows" global="round_up(h, 256)" local="256">
    <arg name="matrix" in="a"/> <arg name="x" in="b"/> <arg name="between" out="between"/>
  </kernel>
  <kernel program="p" entry="by_columns" global="round_up(w, 256)" local="256">
    <arg name="matrix" in="a"/> <arg name="between" in="between"/> <arg name="y" out="o"/>
  </kernel>
</graph>
