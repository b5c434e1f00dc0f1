<!-- Euler's equations in a periodic box, by finite volumes with minmod slopes and Rusanov's flux. The planes are
     density, momentum along y and x, and energy. -->
<graph name="gas_dynamics">
  <input name="a" type="float" shape="4, h, w"/>
  <output name="o"/>
  <repeat count="6">
    <carry name="q" init="a" next="later" final="o"/>
    <for var="k" to="2">
      <map out="ahead" index="c, y, x" border="wrap">q[c, y + {1 - k}, x + {k}] - q[c, y, x]</map>
      <map out="behind" index="c, y, x" border="wrap">ahead[c, y - {1 - k}, x - {k}]</map>
      <map out="slope">where(ahead * behind > 0, sign(ahead) * min(abs(ahead), abs(behind)), 0)</map>
      <map out="side{k}_{0}">q + slope / 2</map>
      <map out="back">q - slope / 2</map>
      <map out="side{k}_{1}" index="c, y, x" border="wrap">back[c, y + {1 - k}, x + {k}]</map>
      <for var="s" to="2">
        <map out="state">side{k}_{s}</map>
        <map out="u">state[1 + k] / state[0]</map>
        <map out="p">0.4 * (state[3] - (state[1] ** 2 + state[2] ** 2) / (2 * state[0]))</map>
        <map out="speed{k}_{s}">abs(u) + sqrt(1.4 * p / state[0])</map>
        <map out="carried{k}_{s}" index="c, y, x">state[c, y, x] * u[y, x] + p[y, x] * ((c == 1 + k) + (c == 3) * u[y, x])</map>
      </for>
      <map out="flux{k}">(carried{k}_0 + carried{k}_1 - max(speed{k}_0, speed{k}_1) * (side{k}_1 - side{k}_0)) / 2</map>
    </for>
    <map out="later" index="c, y, x" border="wrap">q[c, y, x] - 0.05 * (flux0[c, y, x] - flux0[c, y-1, x] + flux1[c, y, x] - flux1[c, y, x-1])</map>
  </repeat>
</graph>
