<!-- The greatest value in a window, as scipy.ndimage.maximum_filter.
     `size` is one number, or one for each axis. The type is kept. -->
<graph name="dilate">
  <param name="size" type="int" list="yes" default="3"/>
  <input name="in"/>
  <output name="out"/>

  <use graph="extreme">
    <arg name="op" value="max"/> <arg name="size" value="size"/>
    <arg name="in" in="in"/> <arg name="out" out="out"/>
  </use>
</graph>
