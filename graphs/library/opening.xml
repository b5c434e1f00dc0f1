<!-- Removes bright things that are smaller than the window, as scipy.ndimage.grey_opening.
     `size` is one number, or one for each axis. The type is kept. -->
<graph name="opening">
  <param name="size" type="int" list="yes" default="3"/>
  <input name="in"/>
  <output name="out"/>

  <use name="erode" graph="extreme">
    <arg name="op" value="min"/> <arg name="size" value="size"/>
    <arg name="in" in="in"/> <arg name="out" out="eroded"/>
  </use>
  <use name="dilate" graph="extreme">
    <arg name="op" value="max"/> <arg name="size" value="size"/> <arg name="mirrored" value="1"/>
    <arg name="in" in="eroded"/> <arg name="out" out="out"/>
  </use>
</graph>
