<!-- Bytes, with neighbours that wrap. -->
<graph name="cells">
  <program name="p" src="cells.cl"/>
  <input name="a" type="uchar" shape="h, w"/>
  <output name="o"/>
  <repeat count="20">
    <carry name="now" init="a" next="next" final="o"/>
    <kernel program="p" entry="live" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
      <arg name="now" in="now"/> <arg name="next" out="next"/>
    </kernel>
  </repeat>
</graph>
