<!-- k-means over an array of structs, from the first k points, until no point changes its cluster. -->
<graph name="k-means">
  <struct name="Point"><field name="x" type="float"/> <field name="y" type="float"/></struct>
  <param name="k" type="int" default="3"/>
  <input name="points" type="Point" shape="n"/>
  <output name="centres"/>
  <output name="labels"/>

  <map out="unlabelled" shape="n">-1</map>
  <repeat count="1000" until="changes == 0">
    <carry name="old_centres" init="points[:k]" next="new_centres" final="centres"/>
    <carry name="old_labels" init="unlabelled" next="new_labels" final="labels"/>

    <kernel src="kmeans.cl" entry="assign" global="n">
      <arg name="points" in="points"/> <arg name="centres" in="old_centres"/> <arg name="k" value="k"/>
      <arg name="labels" out="new_labels"/>
    </kernel>
    <kernel src="kmeans.cl" entry="recentre" global="k">
      <arg name="points" in="points"/> <arg name="labels" in="new_labels"/> <arg name="n" value="n"/>
      <arg name="centres" in="old_centres" out="new_centres"/>
    </kernel>
    <map out="changed">new_labels != old_labels</map>
    <reduce op="sum" in="changed" out="changes"/>
  </repeat>
</graph>
