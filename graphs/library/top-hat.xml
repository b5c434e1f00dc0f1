<!-- Takes away the background that is wider than the window, as scipy.ndimage.white_tophat.
     `size` is one number, or one for each axis. The type is kept. -->
<graph name="top-hat">
  <param name="size" type="int" list="yes" default="15"/>
  <input name="in"/>
  <output name="out" type="{type(in)}"/>

  <use graph="opening"><arg name="size" value="size"/> <arg name="in" in="in"/> <arg name="out" out="background"/></use>
  <map out="out">in - background</map>
</graph>
