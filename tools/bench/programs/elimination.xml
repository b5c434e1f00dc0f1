<!-- Many short launches that change part of an array in place, and are launched as they are. -->
<graph name="elimination">
  <program name="p" src="elimination.cl"/>
  <input name="a" type="float" shape="n, n"/>
  <output name="o"/>
  <repeat count="n - 1" var="k">
    <carry name="m" init="a" next="m2" final="o"/>
    <kernel program="p" entry="multipliers" global="round_up(n, 256)" local="256">
      <arg name="m" in="m" out="m1"/> <arg name="k" value="k"/>
    </kernel>
    <kernel program="p" entry="eliminate" global="round_up(n, 32), round_up(n, 8)" local="32, 8">
      <arg name="m" in="m1" out="m2"/> <arg name="k" value="k"/>
    </kernel>
  </repeat>
</graph>
