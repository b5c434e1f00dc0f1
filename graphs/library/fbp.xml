<!-- Filtered backprojection of parallel rays, as skimage.transform.iradon. `in` is a sinogram (angles, columns),
     or projections (angles, rows, columns), which give a slice for each row. `theta` has the angles in degrees,
     spread evenly over half a turn or a whole one. The axis of rotation is at the column `centre`, and comes to
     lie at pixel columns // 2 of each slice. What lies outside the circle that all rays cross is 0. -->
<graph name="fbp">
  <param name="centre" type="float" default="dim(in, -1) // 2"/>
  <input name="in" type="float"/>
  <input name="theta" type="float" shape="dim(in, 0)"/>
  <output name="out"/>
  <assert test="rank(in) == 2 or rank(in) == 3">in must have the shape (angles, columns) or (angles, rows, columns)</assert>
  <let name="angles" value="dim(in, 0)"/>
  <let name="n" value="dim(in, -1)"/>
  <let name="padded" value="2 ** int(ceil(log2(2 * n)))"/>
  <if test="rank(in) == 3">
    <map out="views">in</map> <map out="out">slices</map>
    <else><map out="views">in[:, None]</map> <map out="out">slices[0]</map></else>
  </if>
  <let name="rows" value="dim(views, 1)"/>

  <!-- The ramp filter is sampled in space, where that leaves no offset, and then transformed. -->
  <map out="ramp_taps" index="i" shape="padded">
    d = min(i, padded - i);
    where(d == 0, 0.25, -(d % 2) / (pi * d) ** 2) * (pi / angles)
  </map>
  <fft in="ramp_taps" real="yes" out="ramp"/>
  <fft in="views" real="yes" n="padded" out="spectrum"/>
  <map out="weighted">spectrum * real(ramp)</map>
  <fft in="weighted" real="yes" inverse="yes" n="padded" out="filtered"/>

  <!-- A ray meets every slice at the same place. With the slices as the last axis, they are read as vectors.
       Both ends have columns of zeros, for rays that miss the detector. -->
  <map out="rays" index="a, s, z" shape="angles, n + 3, rows" border="zero">filtered[:, :, :n][a, z, s - 1]</map>
  <map out="cosine">cospi(theta / 180)</map>
  <map out="sine">sinpi(theta / 180)</map>
  <map out="sums" index="y, x, z" shape="n, n, rows">
    sum((s = fmin(fmax(fma(x - n // 2, cosine[a], fma(n // 2 - y, sine[a], centre + 1)), 0), {n + 1});
         i = int(s);
         fma(s - i, rays[a, i + 1, z], (1 - (s - i)) * rays[a, i, z])) for a in range(angles))
  </map>
  <map out="slices" index="z, y, x" shape="rows, n, n">
    where((y - n // 2) ** 2 + (x - n // 2) ** 2 &lt;= (n // 2) ** 2, sums[y, x, z], 0)
  </map>
</graph>
