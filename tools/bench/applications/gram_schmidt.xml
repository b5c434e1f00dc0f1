<!-- Sixteen long vectors are made orthonormal by the modified method: each in turn is taken out of all that follow it. -->
<graph name="gram_schmidt">
  <input name="a" type="float" shape="16, n"/>
  <output name="o" type="float" shape="16, n"/>
  <map out="rest{0}">a</map>
  <for var="k" to="16">
    <matmul a="rest{k}[0]" b="rest{k}[0]" out="square"/>
    <map out="unit">rest{k}[0] / sqrt(square)</map>
    <map out="o[k]">unit</map>
    <if test="k &lt; 15">
      <matmul a="rest{k}[1:]" b="unit" out="along"/>
      <map out="rest{k + 1}">rest{k}[1:] - along[:, None] * unit</map>
    </if>
  </for>
</graph>
