<!-- Two stencils from a flat id that is taken apart, with five arrays between them. -->
<graph name="speckle">
  <program name="p" src="speckle.cl"/>
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <repeat count="10">
    <carry name="u" init="a" next="v" final="o"/>
    <for var="i" to="5"><buffer name="d{i}" type="float" shape="h, w"/></for>
    <kernel program="p" entry="gradients" global="round_up(h * w, 256)" local="256">
      <arg name="image" in="u"/> <arg name="north" out="d0"/> <arg name="south" out="d1"/>
      <arg name="west" out="d2"/> <arg name="east" out="d3"/> <arg name="ease" out="d4"/>
    </kernel>
    <kernel program="p" entry="diffuse" global="round_up(h * w, 256)" local="256">
      <arg name="image" in="u" out="v"/> <arg name="north" in="d0"/> <arg name="south" in="d1"/>
      <arg name="west" in="d2"/> <arg name="east" in="d3"/> <arg name="ease" in="d4"/>
    </kernel>
  </repeat>
</graph>
