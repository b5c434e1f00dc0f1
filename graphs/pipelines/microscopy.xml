<!-- Finds the bright objects in a volume or an image, with or without channels, and measures them in micrometres.
     cldag run microscopy stack=cells.ome.tif voxel=cells.ome.tif@spacing labels=labels.tif objects=objects.csv -->
<graph name="microscopy">
  <param name="channel" type="int" default="0"/>                        <!-- the one that shows the objects -->
  <param name="sigma" type="double" list="yes" default="1, 2, 2"/>      <!-- of the blur against noise, in voxels -->
  <param name="background" type="int" list="yes" default="1, 41, 41"/>  <!-- wider than any object, in voxels -->
  <param name="strict" type="float" default="1"/>                       <!-- the threshold, as a multiple of Otsu's -->
  <param name="speck" type="int" list="yes" default="3"/>               <!-- anything thinner is dropped -->
  <param name="capacity" type="int" default="65535"/>                   <!-- the most objects in one volume -->
  <input name="stack"/>
  <input name="voxel" type="float" shape="axes"/>                       <!-- its size along z, y and x, or y and x -->
  <assert test="2 &lt;= axes &lt;= 3 and axes &lt;= rank(stack) &lt;= axes + 1">
    the stack needs two or three axes, with a voxel size for each, and may have one more for channels
  </assert>
  <!-- Channels come just before y, unless an axis of up to 4 at either end is shorter. -->
  <param name="channel_axis" type="int" default="-1 if dim(stack, -1) &lt;= min(4, dim(stack, max(-3, -rank(stack))) - 1) else
                                                 0 if dim(stack, 0) &lt;= 4 &lt; dim(stack, 1) else axes - 2"/>
  <let name="c" value="channel_axis % rank(stack) if rank(stack) > axes else rank(stack)"/>
  <let name="channels" value="dim(stack, c) if c &lt; rank(stack) else 1"/>
  <assert test="0 &lt;= channel &lt; channels">the stack has no such channel: they count from 0</assert>
  <let name="places" value="j + (j >= c) for j in range(axes)"/>
  <let name="sides" value="dim(stack, places[j]) for j in range(axes)"/>
  <output name="labels" like="stack"/>
  <output name="objects" type="Object" rows="count"/>
  <struct name="Object">
    <field name="label" type="int"/>
    <field name="volume" type="float"/>
    <field name="z" type="float"/> <field name="y" type="float"/> <field name="x" type="float"/>
    <field name="mean" type="float" count="channels"/>
  </struct>

  <map out="colours" index="z, y, x, k" shape="sides[0] if axes == 3 else 1, sides[-2], sides[-1], channels">
    stack[k if j == c else x if j == places[-1] else y if j == places[-2] else z for j in range(rank(stack))]
  </map>
  <map out="shown">colours[..., channel % channels]</map>
  <!-- The filters would spread a NaN over every object near it, so the mean stands in for it. -->
  <if test="{type(stack)}(0.5) == 0">
    <map out="chosen">shown</map>
    <else>
      <map out="finite">where(isfinite(shown), 1.0 * shown, nan)</map>
      <reduce op="mean" in="finite" skipnan="yes" out="usual"/>
      <map out="chosen">where(isfinite(shown), shown, usual)</map>
    </else>
  </if>
  <use graph="gaussian">
    <arg name="in" in="chosen"/> <arg name="sigma" value="sigma"/> <arg name="out" out="smooth"/>
  </use>
  <use graph="top-hat">
    <arg name="in" in="smooth"/> <arg name="size" value="background"/> <arg name="out" out="foreground"/>
  </use>
  <use graph="otsu"><arg name="in" in="foreground"/> <arg name="level" out="level"/></use>
  <map out="bright">foreground > strict * level</map>
  <use graph="opening"><arg name="in" in="bright"/> <arg name="size" value="speck"/> <arg name="out" out="mask"/></use>
  <reshape in="mask" shape="sides" out="found"/>
  <label in="found" out="labels"/>
  <reshape in="labels" shape="-1, sides[-2], sides[-1]" out="numbered"/>

  <use graph="measure">
    <arg name="labels" in="numbered"/> <arg name="in" in="colours"/> <arg name="capacity" value="capacity"/>
    <arg name="count" out="count"/> <arg name="volume" out="voxels"/> <arg name="centre" out="centre"/> <arg name="mean" out="mean"/>
  </use>
  <map out="step" index="j" shape="3">where(j &lt; 3 - axes, 1, voxel[j - 3 + axes])</map>
  <map out="objects" index="i" shape="capacity">
    Object(i + 1, voxels[i] * step[0] * step[1] * step[2],
           centre[i, j] * step[j] for j in range(3), mean[i, k] for k in range(channels))
  </map>
</graph>
