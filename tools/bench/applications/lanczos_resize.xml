<!-- An RGBA picture at five eighths of its size, by Lanczos's window of three lobes: ten taps down, and then ten across. -->
<graph name="lanczos_resize">
  <input name="a" type="uchar" shape="h, w, 4"/>
  <output name="o" type="uchar" shape="5 * h // 8, 5 * w // 8, 4"/>
  <for var="axis" to="2">
    <map out="first{axis}" index="i" shape="5 * dim(a, axis) // 8">(16 * i - 35) // 10</map>
    <map out="apart" index="i, k" shape="5 * dim(a, axis) // 8, 10">(10 * (first{axis}[i] + k) - 16 * i - 3) / 16</map>
    <map out="lobes">where(abs(apart) &lt; 3, sinpi(apart) * sinpi(apart / 3) / apart ** 2, 0)</map>
    <reduce op="sum" axis="1" keepdims="yes" in="lobes" out="total"/>
    <map out="weights{axis}">lobes / total</map>
  </for>
  <map out="squat" index="y, x, c" shape="5 * h // 8, w, 4">sum(weights0[y, k] * a[first0[y] + k, x, c] for k in range(10))</map>
  <map out="o" index="y, x, c">sum(weights1[x, k] * squat[y, first1[x] + k, c] for k in range(10))</map>
</graph>
