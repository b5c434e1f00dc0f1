<!-- Mamba's layer: each of 256 channels has 16 states, which decay, are written and are read at rates that the sequence chooses. -->
<graph name="selective_scan">
  <input name="a" type="float" shape="length, n, 256"/>
  <input name="pace" type="float" shape="length, n, 256"/>
  <input name="writes" type="float" shape="length, n, 16"/>
  <input name="reads" type="float" shape="length, n, 16"/>
  <input name="rates" type="float" shape="256, 16"/>
  <input name="skip" type="float" shape="256"/>
  <output name="o"/>
  <buffer name="recalled" type="float" shape="length, n, 256"/>
  <map out="dt">log(1 + exp(pace))</map>
  <map out="blank" shape="n, 256, 16">0.0</map>
  <repeat count="length" var="t">
    <carry name="state" init="blank" next="state2"/>
    <map out="state2">exp(-dt[t, :, :, None] * rates) * state + dt[t, :, :, None] * a[t, :, :, None] * writes[t, :, None, :]</map>
    <map out="terms">state2 * reads[t, :, None, :]</map>
    <reduce op="sum" axis="2" in="terms" out="recalled[t]"/>
  </repeat>
  <map out="o">recalled + skip * a</map>
</graph>
