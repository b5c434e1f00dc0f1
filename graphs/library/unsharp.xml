<!-- Sharpens by adding `amount` times what a Gaussian blur takes away. Integers give float. -->
<graph name="unsharp">
  <param name="sigma" type="double" list="yes" default="1"/>
  <param name="amount" type="float" default="1"/>
  <input name="in"/>
  <output name="out"/>

  <use graph="gaussian">
    <arg name="in" in="in"/> <arg name="sigma" value="sigma"/> <arg name="out" out="soft"/>
  </use>
  <map out="out">in + amount * (in - soft)</map>
</graph>
