<!-- One token through a language model's gated layer (SwiGLU). Its weights have four bits, in blocks of 32 that share a scale. -->
<graph name="quantised_layer">
  <input name="a" type="float" shape="d"/>
  <input name="packed0" type="uchar" shape="f, d // 32, 16"/>
  <input name="scales0" type="float" shape="f, d // 32, 1"/>
  <input name="packed1" type="uchar" shape="f, d // 32, 16"/>
  <input name="scales1" type="float" shape="f, d // 32, 1"/>
  <input name="packed2" type="uchar" shape="d, f // 32, 16"/>
  <input name="scales2" type="float" shape="d, f // 32, 1"/>
  <output name="o"/>
  <for var="k" to="3">
    <buffer name="blocks" type="float" shape="dim(packed{k}, 0), dim(packed{k}, 1), 32"/>
    <map out="blocks[..., :16]">((packed{k} &amp; 15) - 8) * scales{k}</map>
    <map out="blocks[..., 16:]">((packed{k} >> 4) - 8) * scales{k}</map>
    <reshape in="blocks" shape="dim(packed{k}, 0), -1" out="weights{k}"/>
  </for>
  <map out="squares">a ** 2</map>
  <reduce op="mean" in="squares" out="power"/>
  <map out="x">a / sqrt(power + 1e-6)</map>
  <matmul a="weights0" b="x" out="gate"/>
  <matmul a="weights1" b="x" out="up"/>
  <map out="hidden">gate / (1 + exp(-gate)) * up</map>
  <matmul a="weights2" b="hidden" out="change"/>
  <map out="o">a + change</map>
</graph>
