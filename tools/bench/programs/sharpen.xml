<!-- Loops over taps in constant memory, and an element-wise kernel after them. -->
<graph name="sharpen">
  <program name="p" src="sharpen.cl"/>
  <input name="a" type="float" shape="h, w"/>
  <input name="b" type="float" shape="taps"/>
  <output name="o" type="float" shape="h, w"/>
  <let name="radius" value="taps // 2"/>
  <buffer name="rows" type="float" shape="h, w"/> <buffer name="soft" type="float" shape="h, w"/>
  <kernel program="p" entry="along_rows" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
    <arg name="in" in="a"/> <arg name="out" out="rows"/> <arg name="taps" in="b"/>
  </kernel>
  <kernel program="p" entry="along_columns" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
    <arg name="in" in="rows"/> <arg name="out" out="soft"/> <arg name="taps" in="b"/>
  </kernel>
  <kernel program="p" entry="boost" global="round_up(h * w, 256)" local="256">
    <arg name="sharp" in="a"/> <arg name="soft" in="soft"/> <arg name="out" out="o"/>
  </kernel>
</graph>
