<!-- A stencil whose neighbours are clamped by tests, on arrays that are declared flat. -->
<graph name="chip">
  <program name="p" src="chip.cl"/>
  <param name="w" type="int" default="64"/>
  <input name="a" type="float" shape="n"/>
  <input name="b" type="float" shape="n"/>
  <output name="o"/>
  <let name="h" value="n // w"/>
  <repeat count="40">
    <carry name="t" init="a" next="t1" final="o"/>
    <kernel program="p" entry="conduct" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
      <arg name="power" in="b"/> <arg name="before" in="t"/> <arg name="after" out="t1"/>
    </kernel>
  </repeat>
</graph>
