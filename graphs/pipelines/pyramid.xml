<!-- A Gaussian pyramid: each level is the one before, blurred and halved.
     cldag run pyramid.xml level0=photo.png level1=half.tif level2=quarter.tif level3=eighth.tif -->
<graph name="pyramid">
  <param name="levels" type="int" default="3"/>
  <input name="level0" type="float"/>

  <for var="i" to="levels">
    <output name="level{i + 1}"/>
    <let name="h" value="ceil_div(dim(level{i}, 0), 2)"/>
    <let name="w" value="ceil_div(dim(level{i}, 1), 2)"/>
    <map out="rows" index="y, x, ..." shape="h, dim(level{i}, 1), ..." border="mirror">
      (level{i}[2*y - 2, x, ...] + level{i}[2*y + 2, x, ...] + 6 * level{i}[2*y, x, ...] +
       4 * (level{i}[2*y - 1, x, ...] + level{i}[2*y + 1, x, ...])) / 16
    </map>
    <map out="level{i + 1}" index="y, x, ..." shape="h, w, ..." border="mirror">
      (rows[y, 2*x - 2, ...] + rows[y, 2*x + 2, ...] + 6 * rows[y, 2*x, ...] +
       4 * (rows[y, 2*x - 1, ...] + rows[y, 2*x + 1, ...])) / 16
    </map>
  </for>
</graph>
