<!-- Finds the bright objects in a volume with several channels, and measures them in micrometres.
     cldag run microscopy stack=cells.ome.tif voxel=cells.ome.tif@spacing labels=labels.tif objects=objects.csv -->
<graph name="microscopy">
  <param name="channel" type="int" default="0"/>                        <!-- the one that shows the objects -->
  <param name="sigma" type="double" list="yes" default="1, 2, 2"/>      <!-- of the blur against noise, in voxels -->
  <param name="background" type="int" list="yes" default="1, 41, 41"/>  <!-- wider than any object, in voxels -->
  <param name="strict" type="float" default="1"/>                       <!-- the threshold, as a multiple of Otsu's -->
  <param name="speck" type="int" list="yes" default="3"/>               <!-- anything thinner is dropped -->
  <param name="capacity" type="int" default="65535"/>                   <!-- the most objects in one volume -->
  <input name="stack" shape="depth, channels, height, width"/>
  <input name="voxel" type="float" shape="3"/>                          <!-- its size along z, y and x -->
  <output name="labels" like="stack"/>
  <output name="objects" type="Object" rows="count"/>
  <struct name="Object">
    <field name="label" type="int"/>
    <field name="volume" type="float"/>
    <field name="z" type="float"/> <field name="y" type="float"/> <field name="x" type="float"/>
    <field name="mean" type="float" count="channels"/>
  </struct>

  <use graph="gaussian">
    <arg name="in" in="stack[:, channel]"/> <arg name="sigma" value="sigma"/> <arg name="out" out="smooth"/>
  </use>
  <use graph="top-hat">
    <arg name="in" in="smooth"/> <arg name="size" value="background"/> <arg name="out" out="foreground"/>
  </use>
  <use graph="otsu"><arg name="in" in="foreground"/> <arg name="level" out="level"/></use>
  <map out="bright">foreground > strict * level</map>
  <use graph="opening"><arg name="in" in="bright"/> <arg name="size" value="speck"/> <arg name="out" out="mask"/></use>
  <label in="mask" out="labels"/>

  <use graph="transpose"><arg name="in" in="stack"/> <arg name="order" value="0, 2, 3, 1"/> <arg name="out" out="colours"/></use>
  <use graph="measure">
    <arg name="labels" in="labels"/> <arg name="in" in="colours"/> <arg name="capacity" value="capacity"/>
    <arg name="count" out="count"/> <arg name="volume" out="voxels"/> <arg name="centre" out="centre"/> <arg name="mean" out="mean"/>
  </use>
  <map out="objects" index="i" shape="capacity">
    Object(i + 1, voxels[i] * voxel[0] * voxel[1] * voxel[2],
           centre[i, j] * voxel[j] for j in range(3), mean[i, c] for c in range(channels))
  </map>
</graph>
