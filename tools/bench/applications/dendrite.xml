<!-- Kobayashi's phase field: crystals with six preferred directions grow into a cold melt, and give off heat. -->
<graph name="dendrite">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="cold" shape="h, w">0.0</map>
  <repeat count="6">
    <carry name="p" init="a" next="p2" final="o"/>
    <carry name="heat" init="cold" next="heat2"/>
    <map out="px" index="y, x" border="wrap">p[y, x+1] - p[y, x]</map>
    <map out="py" index="y, x" border="wrap">p[y+1, x] - p[y, x]</map>
    <map out="angle">6 * atan2(py, px)</map>
    <map out="width">1 + 0.02 * cos(angle)</map>
    <map out="twist">-0.12 * sin(angle)</map>
    <map out="fx">width * (width * px - twist * py)</map>
    <map out="fy">width * (width * py + twist * px)</map>
    <map out="spread" index="y, x" border="wrap">fx[y, x] - fx[y, x-1] + fy[y, x] - fy[y-1, x]</map>
    <map out="drive">0.9 / pi * atan(10 * (1 - heat))</map>
    <map out="growth">spread / 27 + p * (1 - p) * (p - 0.5 + drive) / 3</map>
    <map out="lap" index="y, x" border="wrap">heat[y-1, x] + heat[y+1, x] + heat[y, x-1] + heat[y, x+1] - 4 * heat[y, x]</map>
    <map out="p2">p + growth</map>
    <map out="heat2">heat + lap / 9 + 1.6 * growth</map>
  </repeat>
</graph>
