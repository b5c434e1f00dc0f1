<!-- Zhang and Suen's skeleton of a mask: six times, pixels that connect nothing are peeled from the south-east, and then the north-west. -->
<graph name="thinning">
  <input name="a" type="uchar" shape="h, w"/>
  <output name="o"/>
  <repeat count="6">
    <carry name="mask0" init="a" next="mask2" final="o"/>
    <for var="side" to="2">
      <use graph="pad"><arg name="in" in="mask{side}"/> <arg name="out" out="p"/></use>
      <map out="mask{side + 1}"><![CDATA[
        north = p[:-2, 1:-1]; ne = p[:-2, 2:]; east = p[1:-1, 2:]; se = p[2:, 2:];
        south = p[2:, 1:-1]; sw = p[2:, :-2]; west = p[1:-1, :-2]; nw = p[:-2, :-2];
        around = north + ne + east + se + south + sw + west + nw;
        rises = (north < ne) + (ne < east) + (east < se) + (se < south) + (south < sw) + (sw < west) + (west < nw) + (nw < north);
        inside = east & south & (north | west) if side == 0 else north & west & (east | south);
        mask{side} == 1 and not (2 <= around <= 6 and rises == 1 and inside == 0)
      ]]></map>
    </for>
  </repeat>
</graph>
