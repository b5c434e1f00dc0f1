<!-- Keeps every `factor`-th sample along the first axis, after a low-pass filter against aliasing, as
     scipy.signal.decimate with ftype="fir". It delays nothing. Integers give float. -->
<graph name="decimate">
  <param name="factor" type="int" default="2"/>
  <input name="in"/>
  <output name="out"/>
  <assert test="factor >= 1">factor must be at least 1</assert>

  <!-- A sinc in a Hamming window. An empty array gives its type: double for doubles, and float for others. -->
  <let name="q" value="max(factor, 1)"/>
  <let name="half" value="10 * q"/>
  <let name="shape" value="(sin(pi * k / q) / k if k else pi / q) * (0.54 + 0.46 * cos(pi * k / half)) for k in range(-half, half + 1)"/>
  <let name="area" value="sum(shape[k] for k in range(size(shape)))"/>
  <map out="precision">1.0 * abs(in[:0])</map>
  <let name="taps_list" value="shape[k] / area for k in range(size(shape))"/>
  <const name="taps" type="{type(precision)}">taps_list</const>

  <map out="out" index="i, ..." shape="ceil_div(dim(in, 0), q), ..." border="zero">
    sum(taps[k] * in[i * {q} + k - {half}, ...] for k in range({2 * half + 1}))
  </map>
</graph>
