<!-- Canny's edges. The two levels are lengths of the Sobel gradient, for brightness from 0 to 255.
     cldag run canny.xml photo=photo.jpg edges=edges.png -->
<graph name="canny">
  <param name="sigma" default="1.4"/>
  <param name="low" type="float" default="40"/>
  <param name="high" type="float" default="100"/>
  <input name="photo" channels="3" shape="h, w, 3"/>
  <output name="edges" type="uchar"/>

  <use graph="grey"><arg name="in" in="photo"/> <arg name="out" out="brightness"/></use>
  <use graph="gaussian">
    <arg name="in" in="brightness"/> <arg name="sigma" value="sigma"/> <arg name="out" out="smooth"/>
  </use>
  <use graph="sobel">
    <arg name="in" in="smooth"/> <arg name="gx" out="gx"/> <arg name="gy" out="gy"/> <arg name="out" out="steep"/>
  </use>

  <!-- 2 for a strong ridge, 1 for a weak one. (dy, dx) is the gradient, to the nearest 45 degrees. -->
  <map name="thin" out="ridges" index="y, x" border="zero">
    s = steep[y, x];
    dy = int(sign(gy[y, x])) * (abs(gy[y, x]) > tan(pi / 8) * abs(gx[y, x]));
    dx = int(sign(gx[y, x])) * (abs(gx[y, x]) > tan(pi / 8) * abs(gy[y, x]));
    uchar((s > steep[y + dy, x + dx] and s >= steep[y - dy, x - dx]) * ((s > low) + (s > high)))
  </map>

  <!-- Strong ridges spread along weak ones until nothing changes. -->
  <map out="strong">ridges == 2</map>
  <repeat count="h * w + 1" until="not any_change">
    <carry name="kept" init="strong" next="grown" final="linked"/>
    <use graph="dilate"><arg name="in" in="kept"/> <arg name="out" out="near"/></use>
    <map out="grown">near > 0 and ridges > 0</map>
    <map out="change">grown != kept</map>
    <reduce op="max" in="change" out="any_change"/>
  </repeat>
  <map out="edges">255 * linked</map>
</graph>
