<!-- Sound through rock of varying speed: leapfrog steps with a Laplacian of the eighth order, inside a kept rim. -->
<graph name="seismic">
  <input name="a" type="float" shape="d, h, w"/>
  <input name="speed" type="float" shape="d, h, w"/>
  <output name="o"/>
  <const name="k" type="float">-2.8472222 1.6 -0.2 0.025396825 -0.0017857143</const>
  <repeat count="8">
    <carry name="u" init="a" next="v" final="o"/>
    <carry name="before" init="a" next="now"/>
    <buffer name="v" type="float" shape="d, h, w"/>
    <map out="lap">3 * k[0] * u[4:-4, 4:-4, 4:-4] + sum(k[r] * (
        u[4 - r:d - 4 - r, 4:-4, 4:-4] + u[4 + r:d - 4 + r, 4:-4, 4:-4]
      + u[4:-4, 4 - r:h - 4 - r, 4:-4] + u[4:-4, 4 + r:h - 4 + r, 4:-4]
      + u[4:-4, 4:-4, 4 - r:w - 4 - r] + u[4:-4, 4:-4, 4 + r:w - 4 + r]) for r in range(1, 5))</map>
    <map out="v[4:-4, 4:-4, 4:-4]">2 * u[4:-4, 4:-4, 4:-4] - before[4:-4, 4:-4, 4:-4] + (0.2 * speed[4:-4, 4:-4, 4:-4]) ** 2 * lap</map>
    <map out="now">u</map>
  </repeat>
</graph>
