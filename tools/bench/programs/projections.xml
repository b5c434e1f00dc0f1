<!-- A gather in a loop over a size. -->
<graph name="projections">
  <program name="p" src="projections.cl"/>
  <input name="a" type="float" shape="angles, w"/>
  <input name="b" type="float" shape="angles, 2"/>
  <output name="o" type="float" shape="w, w"/>
  <kernel program="p" entry="project_back" global="w, w">
    <arg name="sinogram" in="a"/> <arg name="turns" in="b"/> <arg name="slice" out="o"/>
  </kernel>
</graph>
