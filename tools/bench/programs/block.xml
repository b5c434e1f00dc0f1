<!-- A 3-D launch of a guarded stencil. -->
<graph name="block">
  <program name="p" src="block.cl"/>
  <input name="a" type="float" shape="d, h, w"/>
  <output name="o"/>
  <repeat count="12">
    <carry name="u" init="a" next="v" final="o"/>
    <kernel program="p" entry="relax" global="round_up(w, 32), round_up(h, 4), d" local="32, 4, 1">
      <arg name="from" in="u"/> <arg name="to" out="v"/>
    </kernel>
  </repeat>
</graph>
