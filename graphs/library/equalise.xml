<!-- Histogram equalisation: each value becomes the share, from 0 to 1, of the values in its bin or below. -->
<graph name="equalise">
  <param name="bins" type="int" default="256"/>
  <input name="in"/>
  <output name="out"/>

  <use graph="normalise">
    <arg name="in" in="in"/> <arg name="high" value="bins"/> <arg name="out" out="place"/>
  </use>
  <histogram in="place" bins="bins" min="0" max="bins" out="counts"/>
  <scan in="counts" out="below"/>
  <map out="share">below / below[-1]</map>
  <map out="out" index="...">p = place[...]; where(isnan(p), p, share[int(p)])</map>
</graph>
