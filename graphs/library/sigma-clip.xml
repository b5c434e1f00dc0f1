<!-- The mean of a stack without its outliers, as that of astropy.stats.sigma_clip along the first axis. Each of
     `steps` drops what is further than `sigma` deviations from the median of the rest. Values that are not finite
     are left out. `kept` counts what remains; where that is nothing, the mean is NaN. Integers give float. -->
<graph name="sigma-clip">
  <param name="sigma" type="float" default="3"/>
  <param name="steps" type="int" default="5"/>
  <input name="in"/>
  <output name="out"/>
  <output name="kept" type="int"/>
  <assert test="rank(in) >= 1 and steps >= 1">it needs a stack, and at least one step</assert>
  <let name="n" value="dim(in, 0)"/>
  <let name="pixels" value="dim(in, j) for j in range(1, rank(in))"/>

  <!-- Once each pixel's values are in order, those that remain run from `first` up to `end`. -->
  <map out="finite">where(isfinite(in), in, nan)</map>
  <sort in="finite" axis="0" out="ordered"/>
  <map out="first0" shape="pixels">0</map>
  <map out="end0">int(sum(not isnan(ordered[k]) for k in range(n)))</map>
  <for var="s" to="steps">
    <map out="median{s}" index="i{j} for j in range(size(pixels))" shape="pixels">
      ends = first{s}[i{j} for j in range(size(pixels))] + end{s}[i{j} for j in range(size(pixels))];
      (ordered[(ends - 1) // 2, i{j} for j in range(size(pixels))] + ordered[ends // 2, i{j} for j in range(size(pixels))]) / 2
    </map>
    <map out="limit{s}">
      count = end{s} - first{s};
      offset = sum(ordered[k] - median{s} for k in range(n) if first{s} &lt;= k &lt; end{s}) / count;
      squares = sum((ordered[k] - median{s}) ** 2 for k in range(n) if first{s} &lt;= k &lt; end{s}) / count;
      sigma * sqrt(max(squares - offset * offset, 0))
    </map>
    <!-- As in astropy, the last limits judge all the values again. -->
    <map out="first{s + 1}">
      max(int(sum(ordered[k] &lt; median{s} - limit{s} for k in range(n))), first{s} if {s + 1 &lt; steps} else 0)
    </map>
    <map out="end{s + 1}">
      min(int(sum(ordered[k] &lt;= median{s} + limit{s} for k in range(n))), end{s} if {s + 1 &lt; steps} else n)
    </map>
  </for>
  <map out="kept">end{steps} - first{steps}</map>
  <map out="out">sum(ordered[k] for k in range(n) if first{steps} &lt;= k &lt; end{steps}) / kept</map>
</graph>
