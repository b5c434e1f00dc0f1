<!-- Harris corners: 255 where the response is the highest nearby and above `quality` times the highest of all.
     cldag run harris.xml img=photo.png corners=corners.png response=response.tif -->
<graph name="harris">
  <param name="k" type="float" default="0.05"/>
  <param name="sigma" default="1"/>
  <param name="quality" type="float" default="0.1"/>
  <input name="img" type="float" channels="1" shape="h, w"/>
  <output name="response"/>
  <output name="corners" type="uchar"/>

  <use graph="sobel"><arg name="in" in="img"/> <arg name="gx" out="gx"/> <arg name="gy" out="gy"/></use>
  <map out="product0">gx * gx</map>
  <map out="product1">gx * gy</map>
  <map out="product2">gy * gy</map>
  <for var="i" to="3">
    <use graph="gaussian">
      <arg name="in" in="product{i}"/> <arg name="sigma" value="sigma"/> <arg name="out" out="moment{i}"/>
    </use>
  </for>
  <map out="response">moment0 * moment2 - moment1 ** 2 - k * (moment0 + moment2) ** 2</map>

  <use graph="dilate"><arg name="in" in="response"/> <arg name="size" value="5"/> <arg name="out" out="best_near"/></use>
  <reduce op="max" in="response" out="best"/>
  <map out="corners">255 * (response == best_near and response > max(quality * best, 0))</map>
</graph>
