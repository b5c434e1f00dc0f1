<!-- Draws a list of sprites from images of different sizes. An offset table takes the place of pointers.
     cldag run sprites.xml images='art/*.png' sprites=list.csv canvas=scene.png -->
<graph name="sprites">
  <struct name="Sprite">
    <field name="image" type="int"/> <field name="x" type="int"/> <field name="y" type="int"/>
  </struct>
  <param name="w" type="int" default="320"/>
  <param name="h" type="int" default="200"/>
  <input name="images" type="uchar4" channels="4" ragged="yes"/>
  <input name="sprites" type="Sprite" shape="count"/>
  <output name="canvas" type="uchar4" shape="h, w"/>
  <assert test="dim(images.shapes, 1) == 2">each image must have rows and columns</assert>

  <kernel src="sprites.cl" global="w, h">
    <arg name="pixels" in="images"/>
    <arg name="offsets" in="images.offsets"/>
    <arg name="shapes" in="images.shapes"/>
    <arg name="image_count" value="images.count"/>
    <arg name="sprites" in="sprites"/>
    <arg name="sprite_count" value="count"/>
    <arg name="canvas" out="canvas"/>
  </kernel>
</graph>
