<!-- An implicit step of diffusion down each column, by the Thomas algorithm: a sweep down, and one back up. -->
<graph name="tridiagonal">
  <input name="a" type="float" shape="h, w"/>
  <input name="k" type="float" shape="h, w"/>
  <output name="o" type="float" shape="h, w"/>
  <buffer name="cs" type="float" shape="h, w"/>
  <buffer name="ds" type="float" shape="h, w"/>
  <map out="none" shape="w">0.0</map>
  <repeat count="h" var="t">
    <carry name="c" init="none" next="c2"/>
    <carry name="d" init="none" next="d2"/>
    <map out="pivot">1 + 2 * k[t] + k[t] * c</map>
    <map out="c2">-k[t] / pivot</map>
    <map out="d2">(a[t] + k[t] * d) / pivot</map>
    <map out="cs[t]">c2</map>
    <map out="ds[t]">d2</map>
  </repeat>
  <repeat count="h" var="t">
    <carry name="below" init="none" next="here"/>
    <map out="here">ds[h - 1 - t] - cs[h - 1 - t] * below</map>
    <map out="o[h - 1 - t]">here</map>
  </repeat>
</graph>
