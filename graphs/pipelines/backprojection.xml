<!-- Filtered backprojection of parallel rays. Row a of the sinogram is the view at a * 180 / angles degrees.
     cldag run backprojection.xml sinogram=sinogram.tif slice=slice.tif -->
<graph name="backprojection">
  <input name="sinogram" type="float" shape="angles, n"/>
  <output name="slice"/>
  <let name="padded" value="2 ** ceil(log2(2 * n))"/>
  <let name="centre" value="(n - 1) / 2"/>

  <!-- The ramp filter is sampled in space, where that leaves no offset, and then transformed. -->
  <map out="ramp_taps" index="i" shape="padded">
    d = min(i, padded - i);
    where(d == 0, 0.25, -(d % 2) / (pi * d) ** 2)
  </map>
  <fft in="ramp_taps" real="yes" out="ramp"/>
  <fft in="sinogram" real="yes" n="padded" out="spectrum"/>
  <map out="weighted">spectrum * real(ramp)</map>
  <fft in="weighted" real="yes" inverse="yes" n="padded" out="filtered"/>

  <map out="cosine" index="a" shape="angles">cospi(a / angles)</map>
  <map out="sine" index="a" shape="angles">sinpi(a / angles)</map>
  <map out="blank" shape="n, n">0.0</map>
  <repeat count="angles" var="a">
    <carry name="sum" init="blank" next="more" final="total"/>
    <map out="more" index="y, x" border="zero">
      sum[y, x] + sample(filtered[a, :n], centre + (x - centre) * cosine[a] + (y - centre) * sine[a])
    </map>
  </repeat>
  <map out="slice">total * pi / angles</map>
</graph>
