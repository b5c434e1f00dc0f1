<!-- Heat in a volume: the interior by slices, and the faces left as they are. -->
<graph name="heat_slices">
  <input name="a" type="float" shape="d, h, w"/>
  <output name="o"/>
  <repeat count="16">
    <carry name="u" init="a" next="v" final="o"/>
    <buffer name="v" type="float" shape="d, h, w"/>
    <map out="v[1:-1, 1:-1, 1:-1]">c = u[1:-1, 1:-1, 1:-1];
      c + 0.125 * (u[2:, 1:-1, 1:-1] - 2 * c + u[:-2, 1:-1, 1:-1])
        + 0.125 * (u[1:-1, 2:, 1:-1] - 2 * c + u[1:-1, :-2, 1:-1])
        + 0.125 * (u[1:-1, 1:-1, 2:] - 2 * c + u[1:-1, 1:-1, :-2])</map>
  </repeat>
</graph>
