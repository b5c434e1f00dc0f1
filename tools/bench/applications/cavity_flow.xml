<!-- Navier-Stokes in a box: a pressure solver inside the time loop, with boundary conditions by slices. -->
<graph name="cavity_flow">
  <input name="u0" type="float" shape="h, w"/>
  <input name="v0" type="float" shape="h, w"/>
  <output name="o"/>
  <let name="dt" value="0.1"/>
  <let name="nu" value="0.5"/>
  <map out="p0" shape="h, w">0.0</map>
  <repeat count="4">
    <carry name="u" init="u0" next="u2" final="o"/>
    <carry name="v" init="v0" next="v2"/>
    <carry name="before" init="p0" next="p"/>
    <buffer name="u2" type="float" shape="h, w"/>
    <buffer name="v2" type="float" shape="h, w"/>
    <map out="b">ux = (u[1:-1, 2:] - u[1:-1, :-2]) / 2; uy = (u[2:, 1:-1] - u[:-2, 1:-1]) / 2;
      vx = (v[1:-1, 2:] - v[1:-1, :-2]) / 2; vy = (v[2:, 1:-1] - v[:-2, 1:-1]) / 2;
      (ux + vy) / dt - ux ** 2 - 2 * uy * vx - vy ** 2</map>
    <repeat count="10">
      <carry name="q" init="before" next="q2" final="p"/>
      <buffer name="q2" type="float" shape="h, w"/>
      <map out="q2[1:-1, 1:-1]">(q[1:-1, 2:] + q[1:-1, :-2] + q[2:, 1:-1] + q[:-2, 1:-1] - b) / 4</map>
      <map out="q2[1:-1, -1]">q2[1:-1, -2]</map>
      <map out="q2[1:-1, 0]">q2[1:-1, 1]</map>
      <map out="q2[0]">q2[1]</map>
      <map out="q2[-1]">0</map>
    </repeat>
    <map out="u2[1:-1, 1:-1]">c = u[1:-1, 1:-1];
      c - dt * (c * (c - u[1:-1, :-2]) + v[1:-1, 1:-1] * (c - u[:-2, 1:-1]) + (p[1:-1, 2:] - p[1:-1, :-2]) / 2
                - nu * (u[1:-1, 2:] + u[1:-1, :-2] + u[2:, 1:-1] + u[:-2, 1:-1] - 4 * c))</map>
    <map out="v2[1:-1, 1:-1]">c = v[1:-1, 1:-1];
      c - dt * (u[1:-1, 1:-1] * (c - v[1:-1, :-2]) + c * (c - v[:-2, 1:-1]) + (p[2:, 1:-1] - p[:-2, 1:-1]) / 2
                - nu * (v[1:-1, 2:] + v[1:-1, :-2] + v[2:, 1:-1] + v[:-2, 1:-1] - 4 * c))</map>
  </repeat>
</graph>
