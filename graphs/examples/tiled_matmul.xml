<!-- A matrix product in tiles. `cldag tune tiled_matmul.xml a=a.npy b=b.npy` finds the best block size. -->
<graph name="tiled-matmul">
  <param name="block" type="int" default="8" choices="4, 8, 16"/>
  <input name="a" type="float" shape="rows, inner"/>
  <input name="b" type="float" shape="inner, columns"/>
  <output name="c" type="float" shape="rows, columns"/>

  <kernel src="tiled_matmul.cl" global="round_up(columns, block), round_up(rows, block)" local="block, block">
    <define name="BLOCK" value="{block}"/>
    <arg name="a" in="a"/> <arg name="b" in="b"/> <arg name="c" out="c" clear="no"/>
    <arg name="rows" value="rows"/> <arg name="inner" value="inner"/> <arg name="columns" value="columns"/>
  </kernel>
</graph>
