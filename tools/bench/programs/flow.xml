<!-- Planes, wrapped neighbours, tables and a private array. -->
<graph name="flow">
  <program name="p" src="flow.cl"/>
  <input name="a" type="float" shape="9, h, w"/>
  <output name="o"/>
  <repeat count="10">
    <carry name="f" init="a" next="f1" final="o"/>
    <buffer name="moved" type="float" shape="9, h, w"/>
    <kernel program="p" entry="stream" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
      <arg name="from" in="f"/> <arg name="to" out="moved"/>
    </kernel>
    <kernel program="p" entry="collide" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
      <arg name="from" in="moved"/> <arg name="to" out="f1"/>
    </kernel>
  </repeat>
</graph>
