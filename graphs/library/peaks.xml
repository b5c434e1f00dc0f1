<!-- The local maxima above `level`, as skimage.feature.peak_local_max with exclude_border=False, but in the order
     of their places. A peak is the greatest in the window of `size` around it, which is one number or one for each
     axis. Every element of a flat top is a peak. `places` has a row of indices for each, and `heights` their values. -->
<graph name="peaks">
  <param name="level"/>
  <param name="size" type="int" list="yes" default="3"/>
  <param name="capacity" type="int" default="min(size(in), 1000000)"/>
  <input name="in"/>
  <output name="count"/>
  <output name="places" rows="count"/>
  <output name="heights" type="{type(in)}" rows="count"/>

  <buffer name="bottom" type="{type(in)}"/>
  <buffer name="high" type="{type(in)}"/>
  <map out="bottom">-inf</map>
  <map out="high">where(in > level, in, bottom)</map>
  <use graph="dilate"><arg name="in" in="high"/> <arg name="size" value="size"/> <arg name="out" out="top"/></use>
  <map out="is_peak">in > level and high == top</map>

  <let name="stride0" value="size(in)"/>
  <for var="axis" to="rank(in)">
    <let name="stride{axis + 1}" value="stride{axis} // max(dim(in, axis), 1)"/>
  </for>
  <let name="strides" value="stride{j + 1} for j in range(rank(in))"/>
  <const name="steps" type="long">strides</const>
  <let name="lengths_list" value="dim(in, j) for j in range(rank(in))"/>
  <const name="lengths" type="long">lengths_list</const>
  <map out="number" index="i" shape="size(in)">i</map>
  <reshape in="is_peak" shape="size(in)" out="chosen"/>
  <select in="number" where="chosen" out="numbers" count="count"/>
  <assert test="count &lt;= capacity">there are more peaks than there is room for: raise the level, or the param capacity</assert>

  <reshape in="in" shape="size(in)" out="values"/>
  <map out="places" index="p, j" shape="min(capacity, size(in)), rank(in)">numbers[p] // steps[j] % lengths[j]</map>
  <map out="heights" index="p" shape="min(capacity, size(in))">values[numbers[p]]</map>
</graph>
