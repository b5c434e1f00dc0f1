<!-- Finds the shift that lays an image on a reference, as skimage.registration.phase_cross_correlation. `in` has
     the shape of `reference`, or is a stack of such. `shift` has a number for each axis, to 1 / `upsample` of a
     pixel. With whiten=0 it correlates the images themselves, which suits noisy ones better than their phases.
     An image with a NaN gets a shift of NaN. -->
<graph name="register">
  <param name="upsample" type="int" default="20"/>
  <param name="whiten" type="int" default="1"/>
  <input name="in" type="float"/>
  <input name="reference" type="float"/>
  <output name="shift"/>
  <let name="axes" value="rank(reference)"/>
  <let name="stacked" value="rank(in) - axes"/>
  <assert test="0 &lt;= stacked &lt;= 1 and sum(dim(in, -j) != dim(reference, -j) for j in range(1, axes + 1)) == 0">
    in must have the shape of the reference, or be a stack of such
  </assert>
  <assert test="upsample >= 1">upsample must be at least 1</assert>

  <if test="stacked"><map out="frames">in</map> <else><map out="frames">in[None]</map></else></if>
  <let name="count" value="dim(frames, 0)"/>
  <let name="last" value="j - axes for j in range(axes)"/>
  <fft in="reference" real="yes" axes="last" out="fixed"/>
  <fft in="frames" real="yes" axes="last" out="moving"/>
  <!-- The mean says nothing about the shift, and would take the digits of the rest. -->
  <map out="product" index="f, i{j} for j in range(axes)" shape="dim(moving, j) for j in range(axes + 1)">
    p = fixed[i{j} for j in range(axes)] * (1 / size(reference)) * conj(moving[f, i{j} for j in range(axes)]);
    p * (1 / max(abs(p), 1e-37) if {whiten} else 1) * (sum(i{j} for j in range({axes})) > 0)
  </map>
  <fft in="product" real="yes" inverse="yes" axes="last" n="dim(reference, -1)" out="match"/>
  <reduce op="argmax" in="match" axis="last" out="best"/>

  <let name="stride0" value="size(reference)"/>
  <for var="axis" to="axes">
    <let name="stride{axis + 1}" value="stride{axis} // dim(reference, axis)"/>
    <map out="peak{axis}">best % stride{axis} // stride{axis + 1}</map>
  </for>

  <!-- Between pixels, the match is a sum of periodic sinc functions. An axis at a time, this finds it on a fine
       grid that reaches almost a pixel from the peak. -->
  <let name="reach" value="(upsample - 1) * (dim(reference, j) > 1) for j in range(axes)"/>
  <map out="fine0">match</map>
  <let name="step0" value="1"/>
  <for var="back" to="axes">
    <let name="step{back + 1}" value="step{back} * (2 * reach[axes - 1 - back] + 1)"/>
  </for>
  <for var="axis" to="axes">
    <let name="n" value="dim(reference, axis)"/>
    <let name="points" value="2 * reach[axis] + 1"/>
    <map out="sinc" index="u, k" shape="points, n">
      d = (u - reach[axis]) / upsample - where(2 * k > n, k - n, k);
      where(d == 0, 1, sinpi(d) / (n * (sinpi(d / n) if {n % 2} else tanpi(d / n))))
    </map>
    <map out="weights" index="f, u, k" shape="count, points, n" border="wrap">sinc[u, k - peak{axis}[f]]</map>
    <map out="fine{axis + 1}" index="f, i{j} for j in range(axes)"
         shape="count, points if j == axis else dim(fine{axis}, j + 1) for j in range(axes)">
      sum(weights[f, i{axis}, k] * fine{axis}[f, k if j == axis else i{j} for j in range(axes)] for k in range(n))
    </map>
  </for>
  <reduce op="argmax" in="fine{axes}" axis="last" out="finest"/>
  <reduce op="max" in="fine{axes}" axis="last" out="top"/>

  <buffer name="shifts" type="float" shape="count, axes"/>
  <for var="axis" to="axes">
    <let name="n" value="dim(reference, axis)"/>
    <map out="shifts[:, axis]" index="f">
      is_better = top[f] > fine{axes}[f, reach[j] for j in range(axes)];
      part = is_better * (finest[f] % step{axes - axis} // step{axes - axis - 1} - reach[axis]) / upsample;
      where(isfinite(top[f]), peak{axis}[f] - n * (peak{axis}[f] > n // 2) + part, nan)
    </map>
  </for>
  <if test="stacked"><map out="shift">shifts</map> <else><map out="shift">shifts[0]</map></else></if>
</graph>
