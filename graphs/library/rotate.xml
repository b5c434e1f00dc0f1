<!-- Turns an image anticlockwise about its centre by `angle` degrees, with linear interpolation, and keeps its
     shape. Integers give float. -->
<graph name="rotate">
  <param name="angle" type="float"/>
  <param name="border" type="word" default="zero"/>
  <input name="in"/>
  <output name="out"/>

  <let name="cy" value="(dim(in, 0) - 1) / 2"/>
  <let name="cx" value="(dim(in, 1) - 1) / 2"/>
  <map out="cosine">cospi(angle / 180)</map>
  <map out="sine">sinpi(angle / 180)</map>
  <map out="out" index="y, x, ..." shape="dim(in, 0), dim(in, 1), ..." border="{border}">
    sample(in, cy + cosine * (y - cy) + sine * (x - cx), cx + cosine * (x - cx) - sine * (y - cy), ...)
  </map>
</graph>
