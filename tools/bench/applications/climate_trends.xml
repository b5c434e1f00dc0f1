<!-- How sure the trend of 30 years is at each place: a line through the monthly anomalies, and its t value, allowing for the memory of the residuals. -->
<graph name="climate_trends">
  <input name="a" type="float" shape="360, h, w"/>
  <output name="o"/>
  <reshape in="a" shape="30, 12, h, w" out="years"/>
  <reduce op="mean" axis="0" in="years" out="normal"/>
  <map out="unusual">years - normal</map>
  <reshape in="unusual" shape="360, h, w" out="anomaly"/>
  <map out="time" index="t" shape="360">t - 179.5</map>
  <matmul a="time" b="time" out="span"/>
  <map out="moments">time[:, None, None] * anomaly</map>
  <reduce op="sum" axis="0" in="moments" out="moment"/>
  <map out="slope">moment / span</map>
  <map out="residual">anomaly - slope * time[:, None, None]</map>
  <map out="squares">residual ** 2</map>
  <map out="pairs">residual[:-1] * residual[1:]</map>
  <reduce op="sum" axis="0" in="squares" out="scatter"/>
  <reduce op="sum" axis="0" in="pairs" out="lagged"/>
  <map out="memory">lagged / scatter</map>
  <map out="independent">360 * (1 - memory) / (1 + memory)</map>
  <map out="o">slope / sqrt(scatter / (independent - 2) / span)</map>
</graph>
