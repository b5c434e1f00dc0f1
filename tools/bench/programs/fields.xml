<!-- Three kernels that update their arrays in place, one of them by the number of the step. -->
<graph name="fields">
  <program name="p" src="fields.cl"/>
  <input name="a" type="float" shape="h, w"/>
  <input name="b" type="float" shape="h, w"/>
  <output name="o"/>
  <repeat count="30" var="t">
    <carry name="ex" init="b" next="ex1"/> <carry name="ey" init="b" next="ey1"/>
    <carry name="hz" init="a" next="hz1" final="o"/>
    <kernel program="p" entry="push_y" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
      <arg name="ey" in="ey" out="ey1"/> <arg name="hz" in="hz"/> <arg name="t" value="t"/>
    </kernel>
    <kernel program="p" entry="push_x" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
      <arg name="ex" in="ex" out="ex1"/> <arg name="hz" in="hz"/>
    </kernel>
    <kernel program="p" entry="turn" global="round_up(w, 32), round_up(h, 8)" local="32, 8">
      <arg name="ex" in="ex1"/> <arg name="ey" in="ey1"/> <arg name="hz" in="hz" out="hz1"/>
    </kernel>
  </repeat>
</graph>
