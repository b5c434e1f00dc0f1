<!-- Diffusion in a volume: a seven-point stencil in a loop. -->
<graph name="heat">
  <param name="count" type="int" default="12"/>
  <input name="start" type="float" shape="d, h, w"/>
  <output name="result" type="float" shape="d, h, w"/>

  <repeat count="count">
    <carry name="u" init="start" next="v" final="result"/>
    <map out="v" index="z, y, x">
      0.4 * u[z, y, x] + 0.1 * (u[z, y, x-1] + u[z, y, x+1] + u[z, y-1, x] + u[z, y+1, x] + u[z-1, y, x] + u[z+1, y, x])
    </map>
  </repeat>
</graph>
