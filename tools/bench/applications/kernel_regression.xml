<!-- Nadaraya and Watson's estimate at each query: a mean of all samples, with Gaussian weights in four dimensions. -->
<graph name="kernel_regression">
  <input name="queries" type="float" shape="m, 4"/>
  <input name="places" type="float" shape="n, 4"/>
  <input name="values" type="float" shape="n"/>
  <output name="o"/>
  <map out="squares">(queries[:, None, :] - places) ** 2</map>
  <reduce op="sum" axis="2" in="squares" out="apart"/>
  <map out="weights">exp(-apart / (2 * 0.25 ** 2))</map>
  <matmul a="weights" b="values" out="total"/>
  <reduce op="sum" axis="1" in="weights" out="mass"/>
  <map out="o">total / mass</map>
</graph>
