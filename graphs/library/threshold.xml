<!-- A uchar mask: `high` where a value is above `level`, and 0 elsewhere. -->
<graph name="threshold">
  <param name="level"/>
  <param name="high" type="uchar" default="1"/>
  <input name="in"/>
  <output name="out" type="uchar"/>

  <map out="out">where(in > level, high, 0)</map>
</graph>
