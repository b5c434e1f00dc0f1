<!-- Four steps of expectation and maximisation, for 8 Gaussians in 4 dimensions with a variance for each axis. -->
<graph name="gaussian_mixture">
  <input name="p" type="float" shape="n, 4"/>
  <output name="o"/>
  <map out="wide" shape="8, 4">1.0</map>
  <map out="even" shape="8">0.125</map>
  <map out="squares">p * p</map>
  <repeat count="4">
    <carry name="means" init="p[:8]" next="means2" final="o"/>
    <carry name="variances" init="wide" next="variances2"/>
    <carry name="shares" init="even" next="shares2"/>
    <map out="terms">(p[:, None, :] - means) ** 2 / variances + log(variances)</map>
    <reduce op="sum" axis="2" in="terms" out="misfit"/>
    <map out="scores">log(shares) - misfit / 2</map>
    <reduce op="max" axis="1" keepdims="yes" in="scores" out="top"/>
    <map out="odds">exp(scores - top)</map>
    <reduce op="sum" axis="1" keepdims="yes" in="odds" out="total"/>
    <map out="belongs">odds / total</map>
    <reduce op="sum" axis="0" in="belongs" out="counts"/>
    <map out="turned" index="k, i" shape="8, n">belongs[i, k]</map>
    <matmul a="turned" b="p" out="firsts"/>
    <matmul a="turned" b="squares" out="seconds"/>
    <map out="means2">firsts / counts[:, None]</map>
    <map out="variances2">seconds / counts[:, None] - means2 ** 2 + 0.01</map>
    <map out="shares2">counts / n</map>
  </repeat>
</graph>
