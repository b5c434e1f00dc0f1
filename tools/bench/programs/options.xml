<!-- Functions that a CPU driver does not vectorise, through a helper, on an array of structs. -->
<graph name="options">
  <program name="p" src="options.cl"/>
  <struct name="Option">
    <field name="price" type="float"/> <field name="strike" type="float"/> <field name="years" type="float"/>
  </struct>
  <input name="a" type="float" shape="n, 3"/>
  <output name="o" type="float" shape="n"/>
  <buffer name="call" type="float" shape="n"/> <buffer name="put" type="float" shape="n"/>
  <kernel program="p" entry="value" global="round_up(n // 4, 256)" local="256">
    <arg name="options" in="a" as="Option"/> <arg name="call" out="call"/> <arg name="put" out="put"/>
  </kernel>
  <kernel program="p" entry="straddle" global="round_up(n, 256)" local="256">
    <arg name="call" in="call"/> <arg name="put" in="put"/> <arg name="both" out="o"/>
  </kernel>
</graph>
