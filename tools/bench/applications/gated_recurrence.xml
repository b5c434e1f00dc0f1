<!-- A layer of 64 gated recurrent units (GRU) reads a batch of sequences, and gives its last state. -->
<graph name="gated_recurrence">
  <input name="a" type="float" shape="length, n, 32"/>
  <input name="entry" type="float" shape="32, 192"/>
  <input name="feedback" type="float" shape="64, 192"/>
  <input name="bias" type="float" shape="192"/>
  <output name="o"/>
  <map out="blank" shape="n, 64">0.0</map>
  <repeat count="length" var="t">
    <carry name="state" init="blank" next="state2" final="o"/>
    <matmul a="a[t]" b="entry" out="read"/>
    <map out="fresh">read + bias</map>
    <matmul a="state" b="feedback" out="old"/>
    <map out="reset">1 / (1 + exp(-fresh[:, :64] - old[:, :64]))</map>
    <map out="keep">1 / (1 + exp(-fresh[:, 64:128] - old[:, 64:128]))</map>
    <map out="offer">tanh(fresh[:, 128:] + reset * old[:, 128:])</map>
    <map out="state2">(1 - keep) * offer + keep * state</map>
  </repeat>
</graph>
