<!-- The column of the axis of rotation, from two projections that are half a turn apart, as
     tomopy.find_center_pc. Each is the mirror image of the other about that column. -->
<graph name="find-centre">
  <input name="first" type="float"/>
  <input name="opposite" type="float"/>
  <output name="centre"/>

  <!-- Slopes match as well as values do, and have no step where the two edges of a projection meet. -->
  <map out="slope">first[..., 1:] - first[..., :-1]</map>
  <map out="mirrored">opposite[..., -2::-1] - opposite[..., :0:-1]</map>
  <use graph="register">
    <arg name="in" in="mirrored"/> <arg name="reference" in="slope"/> <arg name="whiten" value="0"/>
    <arg name="shift" out="shift"/>
  </use>
  <map out="centre">(dim(first, -1) - 1 + shift[-1]) / 2</map>
</graph>
