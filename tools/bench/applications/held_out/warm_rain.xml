<!-- Kessler's microphysics, in steps of 5 s on 40 levels 200 m apart: vapour condenses, cloud turns to rain, and that falls and evaporates. -->
<graph name="warm_rain">
  <input name="rain" type="float" shape="40, h, w"/>
  <input name="cloud" type="float" shape="40, h, w"/>
  <input name="vapour" type="float" shape="40, h, w"/>
  <input name="heat" type="float" shape="40, h, w"/>
  <input name="density" type="float" shape="40, 1, 1"/>
  <input name="pressure" type="float" shape="40, 1, 1"/>
  <output name="o"/>
  <map out="air">0.001 * density</map>
  <repeat count="4">
    <carry name="qr" init="rain" next="qr2" final="o"/>
    <carry name="qc" init="cloud" next="qc2"/>
    <carry name="qv" init="vapour" next="qv2"/>
    <carry name="t" init="heat" next="t2"/>
    <map out="flux">36.34 * (air * qr) ** 1.1364 * sqrt(density[0] / density)</map>
    <map out="inflow" index="k, y, x" border="zero">flux[k + 1, y, x] - flux[k, y, x]</map>
    <map out="left">(qc - 0.005 * max(qc - 0.001, 0)) / (1 + 11 * qr ** 0.875)</map>
    <map out="wet">max(qr + qc - left + 0.025 * inflow / air, 0)</map>
    <map out="full">3.8 / pressure * exp(17.27 * (t - 273) / (t - 36))</map>
    <map out="excess">(qv - full) / (1 + full * 1.02e7 / (t - 36) ** 2)</map>
    <map out="rate">(1.6 + 124.9 * (air * wet) ** 0.2046) * (air * wet) ** 0.525 / (2.55e6 / (pressure * full) + 5.4e5)</map>
    <map out="dried">min(5 * rate * max(full - qv, 0) / (air * full), min(max(-excess - left, 0), wet))</map>
    <map out="condensed">max(excess, -left)</map>
    <map out="t2">t + 2492.5 * (condensed - dried)</map>
    <map out="qv2">max(qv - condensed + dried, 0)</map>
    <map out="qc2">left + condensed</map>
    <map out="qr2">wet - dried</map>
  </repeat>
</graph>
