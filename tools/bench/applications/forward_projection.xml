<!-- A sinogram: the sum along each ray through a picture. -->
<graph name="forward_projection">
  <input name="a" type="float" shape="n, n"/>
  <input name="theta" type="float" shape="angles"/>
  <output name="o"/>
  <let name="c" value="(n - 1) / 2"/>
  <map out="o" index="t, d" shape="angles, n" border="zero">co = cos(theta[t]); si = sin(theta[t]);
    sum(sample(a, c + (d - c) * si + (k - c) * co, c + (d - c) * co - (k - c) * si) for k in range(n))</map>
</graph>
