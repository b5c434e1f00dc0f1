<!-- Rays through a turned volume, front to back: each sample glows, and hides some of what lies behind it. -->
<graph name="volume_render">
  <input name="a" type="float" shape="n, n, n"/>
  <input name="turn" type="float" shape="3, 3"/>
  <output name="o"/>
  <let name="c" value="(n - 1) / 2"/>
  <map out="dark" shape="2 * n, 2 * n">0.0</map>
  <map out="clear" shape="2 * n, 2 * n">1.0</map>
  <repeat count="n" var="t">
    <carry name="light" init="dark" next="brighter" final="o"/>
    <carry name="through" init="clear" next="dimmer"/>
    <map out="at" index="k, y, x" shape="3, 2 * n, 2 * n">c + turn[k, 0] * (t - c) + turn[k, 1] * (y / 2 - c) + turn[k, 2] * (x / 2 - c)</map>
    <map out="value" index="y, x" shape="2 * n, 2 * n">sample(a, at[0, y, x], at[1, y, x], at[2, y, x])</map>
    <map out="opacity">0.1 * clamp(value - 0.9, 0, 1)</map>
    <map out="brighter">light + through * opacity * value</map>
    <map out="dimmer">through * (1 - opacity)</map>
  </repeat>
</graph>
