<!-- A kernel with a barrier, which is launched as it is and needs no clearing. -->
<graph name="tiles">
  <program name="p" src="tiles.cl"/>
  <input name="a" type="float" shape="h, h"/>
  <output name="o"/>
  <let name="w" value="h"/>
  <repeat count="10">
    <carry name="m" init="a" next="m1" final="o"/>
    <kernel program="p" entry="transpose" global="round_up(w, 16), round_up(h, 16)" local="16, 16">
      <arg name="in" in="m"/> <arg name="out" out="m1"/>
    </kernel>
  </repeat>
</graph>
