<!-- Poisson's equation by over-relaxation: the red squares of a chessboard, and then the black ones from those. -->
<graph name="red_black">
  <input name="a" type="float" shape="h, w"/>
  <input name="f" type="float" shape="h, w"/>
  <output name="o"/>
  <let name="omega" value="1.5"/>
  <repeat count="12">
    <carry name="u" init="a" next="v" final="o"/>
    <buffer name="v" type="float" shape="h, w"/>
    <map out="v[0]">u[0]</map>
    <map out="v[-1]">u[-1]</map>
    <map out="v[1:-1, 0]">u[1:-1, 0]</map>
    <map out="v[1:-1, -1]">u[1:-1, -1]</map>
    <map out="v[1:-1:2, 1:-1:2]">(1 - omega) * u[1:-1:2, 1:-1:2]
      + omega / 4 * (u[:-2:2, 1:-1:2] + u[2::2, 1:-1:2] + u[1:-1:2, :-2:2] + u[1:-1:2, 2::2] - f[1:-1:2, 1:-1:2])</map>
    <map out="v[2:-1:2, 2:-1:2]">(1 - omega) * u[2:-1:2, 2:-1:2]
      + omega / 4 * (u[1:-2:2, 2:-1:2] + u[3::2, 2:-1:2] + u[2:-1:2, 1:-2:2] + u[2:-1:2, 3::2] - f[2:-1:2, 2:-1:2])</map>
    <map out="v[1:-1:2, 2:-1:2]">(1 - omega) * u[1:-1:2, 2:-1:2]
      + omega / 4 * (v[:-2:2, 2:-1:2] + v[2::2, 2:-1:2] + v[1:-1:2, 1:-2:2] + v[1:-1:2, 3::2] - f[1:-1:2, 2:-1:2])</map>
    <map out="v[2:-1:2, 1:-1:2]">(1 - omega) * u[2:-1:2, 1:-1:2]
      + omega / 4 * (v[1:-2:2, 1:-1:2] + v[3::2, 1:-1:2] + v[2:-1:2, :-2:2] + v[2:-1:2, 2::2] - f[2:-1:2, 1:-1:2])</map>
  </repeat>
</graph>
