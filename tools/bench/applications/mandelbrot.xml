<!-- How many of 40 steps each point stays near the origin. -->
<graph name="mandelbrot">
  <input name="re" type="float" shape="w"/>
  <input name="im" type="float" shape="h"/>
  <output name="o"/>
  <map out="c">complex(re, im[:, None])</map>
  <map out="none" shape="h, w">0</map>
  <repeat count="40">
    <carry name="z" init="c" next="z2"/>
    <carry name="count" init="none" next="more" final="o"/>
    <map out="near">real(z) ** 2 + imag(z) ** 2 &lt; 4</map>
    <map out="z2">where(near, z * z + c, z)</map>
    <map out="more">count + near</map>
  </repeat>
</graph>
