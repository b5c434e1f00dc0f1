<!-- Many tracks of place, speed and acceleration. Each reading of a place has its own variance, so each track has its own covariance. -->
<graph name="kalman_filter">
  <input name="readings" type="float" shape="length, n"/>
  <input name="variances" type="float" shape="length, n"/>
  <input name="motion" type="float" shape="3, 3"/>
  <output name="o" type="float" shape="length, n"/>
  <map out="turned" index="j, k" shape="3, 3">motion[k, j]</map>
  <map out="eye" index="j, k" shape="3, 3">float(j == k)</map>
  <map out="still" shape="n, 3">0.0</map>
  <map out="unsure" index="i, j, k" shape="n, 3, 3">eye[j, k]</map>
  <repeat count="length" var="t">
    <carry name="state" init="still" next="state2"/>
    <carry name="p" init="unsure" next="p2"/>
    <matmul a="state" b="turned" out="guess"/>
    <matmul a="motion" b="p" out="half_moved"/>
    <matmul a="half_moved" b="turned" out="moved"/>
    <map out="spread">moved + 0.01 * eye</map>
    <map out="doubt">spread[:, 0, 0] + variances[t]</map>
    <map out="gain">spread[:, :, 0] / doubt[:, None]</map>
    <map out="miss">readings[t] - guess[:, 0]</map>
    <map out="state2">guess + gain * miss[:, None]</map>
    <map out="p2">spread - gain[:, :, None] * spread[:, None, 0, :]</map>
    <map out="o[t]">state2[:, 0]</map>
  </repeat>
</graph>
