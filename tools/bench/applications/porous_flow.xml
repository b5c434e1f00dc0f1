<!-- The pressure in rock of varying permeability: steepest descent, scaled by the diagonal. Nothing crosses the walls. -->
<graph name="porous_flow">
  <input name="sources" type="float" shape="d, h, w"/>
  <input name="k" type="float" shape="d, h, w"/>
  <output name="o"/>
  <map out="kz" index="z, y, x">2 * k[z, y, x] * k[z+1, y, x] / (k[z, y, x] + k[z+1, y, x])</map>
  <map out="ky" index="z, y, x">2 * k[z, y, x] * k[z, y+1, x] / (k[z, y, x] + k[z, y+1, x])</map>
  <map out="kx" index="z, y, x">2 * k[z, y, x] * k[z, y, x+1] / (k[z, y, x] + k[z, y, x+1])</map>
  <map out="diagonal" index="z, y, x">0.1 + kz[z, y, x] + kz[z-1, y, x] + ky[z, y, x] + ky[z, y-1, x] + kx[z, y, x] + kx[z, y, x-1]</map>
  <map out="none" shape="d, h, w">0.0</map>
  <repeat count="8">
    <carry name="u" init="none" next="better" final="o"/>
    <carry name="r" init="sources" next="left"/>
    <map out="p">r / diagonal</map>
    <map out="product" index="z, y, x">diagonal[z, y, x] * p[z, y, x]
      - kz[z, y, x] * p[z+1, y, x] - kz[z-1, y, x] * p[z-1, y, x]
      - ky[z, y, x] * p[z, y+1, x] - ky[z, y-1, x] * p[z, y-1, x]
      - kx[z, y, x] * p[z, y, x+1] - kx[z, y, x-1] * p[z, y, x-1]</map>
    <map out="gains">p * r</map>
    <map out="costs">p * product</map>
    <reduce op="sum" in="gains" out="gain"/>
    <reduce op="sum" in="costs" out="cost"/>
    <map out="better">u + gain / cost * p</map>
    <map out="left">r - gain / cost * product</map>
  </repeat>
</graph>
