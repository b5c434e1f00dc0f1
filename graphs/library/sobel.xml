<!-- The length of the gradient, as from scipy.ndimage.sobel along each axis. `gx` is the gradient along the
     last axis, `gy` along the one before it and, in a volume, `gz` along the one before that. Integers give
     float. -->
<graph name="sobel">
  <param name="border" type="word" default="reflect"/>
  <input name="in"/>
  <output name="out"/>
  <output name="gx"/>
  <let name="axes" value="rank(in) - (rank(in) > 2 and dim(in, -1) &lt;= 4)"/>

  <map out="values">in * 1.0</map>
  <map out="squares0">0</map>
  <for var="axis" to="axes">
    <!-- 1 0 -1 along this axis, times 1 2 1 along each other. The digits of k in base 3 are its place. -->
    <let name="weights_list" value="(1 - k // 3 ** (axes - 1 - axis) % 3) * 2 ** sum(k // 3 ** j % 3 == 1 for j in range(axes)) for k in range(3 ** axes)"/>
    <const name="weights" type="float" shape="3 if j &lt; axes else 1 for j in range(rank(in))">weights_list</const>
    <convolve in="values" weights="weights" border="{border}" out="slope{axis}"/>
    <map out="squares{axis + 1}">squares{axis} + slope{axis} * slope{axis}</map>
  </for>
  <map out="out">sqrt(squares{axes})</map>
  <map out="gx">slope{axes - 1}</map>
  <if test="axes > 1"><output name="gy"/> <map out="gy">slope{axes - 2}</map></if>
  <if test="axes > 2"><output name="gz"/> <map out="gz">slope{axes - 3}</map></if>
</graph>
