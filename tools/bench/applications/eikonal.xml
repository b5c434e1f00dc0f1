<!-- The times of first arrival in a volume, by Godunov's upwind update: a front comes along one axis, two or all three. -->
<graph name="eikonal">
  <input name="a" type="float" shape="d, h, w"/>
  <input name="slowness" type="float" shape="d, h, w"/>
  <output name="o"/>
  <repeat count="10">
    <carry name="t" init="a" next="t2" final="o"/>
    <map out="tz" index="z, y, x">min(t[z-1, y, x], t[z+1, y, x])</map>
    <map out="ty" index="z, y, x">min(t[z, y-1, x], t[z, y+1, x])</map>
    <map out="tx" index="z, y, x">min(t[z, y, x-1], t[z, y, x+1])</map>
    <map out="first">min(min(tz, ty), tx)</map>
    <map out="p">max(min(tz, ty), min(max(tz, ty), tx)) - first</map>
    <map out="q">max(max(tz, ty), tx) - first</map>
    <map out="two">(p + sqrt(max(2 * slowness ** 2 - p ** 2, 0))) / 2</map>
    <map out="three">(p + q + sqrt(max(3 * slowness ** 2 - p ** 2 - q ** 2 - (p - q) ** 2, 0))) / 3</map>
    <map out="t2">min(t, first + where(p >= slowness, slowness, where(q >= two, two, three)))</map>
  </repeat>
</graph>
