<!-- The least or greatest value in a window, for erosion and dilation. `op` is min or max, and `size` is one
     number, or one for each axis. An even window has its extra element before the centre, or after it with
     mirrored=1. The type is kept. -->
<graph name="extreme">
  <param name="op" type="word" choices="min, max"/>
  <param name="size" type="int" list="yes" default="3"/>
  <param name="mirrored" type="int" default="0"/>
  <input name="in"/>
  <output name="out" type="{type(in)}"/>
  <let name="axes" value="rank(in) - (rank(in) > 2 and dim(in, -1) &lt;= 4)"/>
  <assert test="size(size) == 1 or axes &lt;= size(size) &lt;= rank(in)">size takes one number, or one for each axis</assert>
  <assert test="min(size[j] for j in range(size(size))) >= 1">size must be at least 1</assert>

  <map out="axis0_step0">in</map>
  <for var="axis" to="max(axes, size(size))">
    <let name="n" value="size[axis % size(size)]"/>
    <let name="before" value="(n - mirrored) // 2"/>
    <let name="after" value="n - 1 - before"/>
    <!-- Each step joins three windows of the step before it, so a window of 81 takes four. -->
    <let name="steps" value="sum(3 ** s &lt;= n // 2 * 2 for s in range(20))"/>
    <for var="s" to="steps">
      <let name="back" value="min(3 ** s, before - 3 ** s // 2)"/>
      <let name="on" value="min(3 ** s, after - 3 ** s // 2)"/>
      <buffer name="axis{axis}_step{s + 1}" type="{type(in)}" shape="dim(in, j) for j in range(rank(in))"/>
      <map out="axis{axis}_step{s + 1}" index="i{j} for j in range(rank(in))">
        {op}(axis{axis}_step{s}[i{j} for j in range(rank(in))],
             {op}(axis{axis}_step{s}[i{j} - {back} if j == axis else i{j} for j in range(rank(in))],
                  axis{axis}_step{s}[i{j} + {on} if j == axis else i{j} for j in range(rank(in))]))
      </map>
    </for>
    <map out="axis{axis + 1}_step0">axis{axis}_step{steps}</map>
  </for>
  <map out="out">axis{max(axes, size(size))}_step0</map>
</graph>
