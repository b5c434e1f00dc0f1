<!-- A transposition into planes, and two loops over sizes that read them. -->
<graph name="clusters">
  <program name="p" src="clusters.cl"/>
  <input name="a" type="float" shape="n, features"/>
  <input name="b" type="float" shape="count, features"/>
  <output name="o" type="int" shape="n"/>
  <buffer name="planes" type="float" shape="features, n"/>
  <kernel program="p" entry="to_planes" global="round_up(n, 256)" local="256">
    <arg name="points" in="a"/> <arg name="planes" out="planes"/>
  </kernel>
  <kernel program="p" entry="nearest" global="round_up(n, 256)" local="256">
    <arg name="planes" in="planes"/> <arg name="centres" in="b"/> <arg name="member" out="o"/>
  </kernel>
</graph>
