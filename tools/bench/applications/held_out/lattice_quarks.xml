<!-- A staggered quark spreads from its source over a periodic lattice of four dimensions, by four terms of the hopping expansion. -->
<graph name="lattice_quarks">
  <input name="source" type="cfloat" shape="times, n, n, n, 3"/>
  <input name="links" type="cfloat" shape="4, times, n, n, n, 3, 3"/>
  <output name="o"/>
  <repeat count="4">
    <carry name="q" init="source" next="q2" final="quark"/>
    <for var="mu" to="4">
      <let name="dt" value="1 if mu == 0 else 0"/>
      <let name="dz" value="1 if mu == 1 else 0"/>
      <let name="dy" value="1 if mu == 2 else 0"/>
      <let name="dx" value="1 if mu == 3 else 0"/>
      <map out="ahead" index="t, z, y, x, c" border="wrap">q[t + dt, z + dz, y + dy, x + dx, c]</map>
      <map out="forward" index="t, z, y, x, c">sum(links[mu, t, z, y, x, c, k] * ahead[t, z, y, x, k] for k in range(3))</map>
      <map out="back" index="t, z, y, x, c">sum(conj(links[mu, t, z, y, x, k, c]) * q[t, z, y, x, k] for k in range(3))</map>
      <map out="hop{mu}" index="t, z, y, x, c" border="wrap">
        phase = 1 - 2 * ((t * (mu > 0) + z * (mu > 1) + y * (mu > 2)) % 2);
        phase * (forward[t, z, y, x, c] - back[t - dt, z - dz, y - dy, x - dx, c])
      </map>
    </for>
    <map out="q2">source - 0.25 * (hop0 + hop1 + hop2 + hop3)</map>
  </repeat>
  <map out="power">real(quark) ** 2 + imag(quark) ** 2</map>
  <reduce op="sum" axis="-1" in="power" out="o"/>
</graph>
