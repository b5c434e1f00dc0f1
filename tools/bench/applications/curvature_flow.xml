<!-- The level surfaces of a volume move by their mean curvature: first, second and mixed differences over 19 points. -->
<graph name="curvature_flow">
  <input name="a" type="float" shape="d, h, w"/>
  <output name="o"/>
  <repeat count="6">
    <carry name="u" init="a" next="smoother" final="o"/>
    <map out="ux" index="z, y, x">(u[z, y, x+1] - u[z, y, x-1]) / 2</map>
    <map out="uy" index="z, y, x">(u[z, y+1, x] - u[z, y-1, x]) / 2</map>
    <map out="uz" index="z, y, x">(u[z+1, y, x] - u[z-1, y, x]) / 2</map>
    <map out="uxx" index="z, y, x">u[z, y, x+1] - 2 * u[z, y, x] + u[z, y, x-1]</map>
    <map out="uyy" index="z, y, x">u[z, y+1, x] - 2 * u[z, y, x] + u[z, y-1, x]</map>
    <map out="uzz" index="z, y, x">u[z+1, y, x] - 2 * u[z, y, x] + u[z-1, y, x]</map>
    <map out="uxy" index="z, y, x">(ux[z, y+1, x] - ux[z, y-1, x]) / 2</map>
    <map out="uxz" index="z, y, x">(ux[z+1, y, x] - ux[z-1, y, x]) / 2</map>
    <map out="uyz" index="z, y, x">(uy[z+1, y, x] - uy[z-1, y, x]) / 2</map>
    <map out="bend">uxx * (uy ** 2 + uz ** 2) + uyy * (ux ** 2 + uz ** 2) + uzz * (ux ** 2 + uy ** 2)
      - 2 * (ux * uy * uxy + ux * uz * uxz + uy * uz * uyz)</map>
    <map out="smoother">u + 0.1 * bend / (ux ** 2 + uy ** 2 + uz ** 2 + 0.001)</map>
  </repeat>
</graph>
