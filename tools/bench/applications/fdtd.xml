<!-- Maxwell's equations on a staggered grid: three fields, each updated in part by slices. -->
<graph name="fdtd">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="calm" shape="h, w">0.0</map>
  <repeat count="20">
    <carry name="hz" init="a" next="hz2" final="o"/>
    <carry name="ex" init="calm" next="ex2"/>
    <carry name="ey" init="calm" next="ey2"/>
    <buffer name="hz2" type="float" shape="h, w"/>
    <buffer name="ex2" type="float" shape="h, w"/>
    <buffer name="ey2" type="float" shape="h, w"/>
    <map out="ey2[0]">0</map>
    <map out="ey2[1:]">ey[1:] - 0.5 * (hz[1:] - hz[:-1])</map>
    <map out="ex2[:, 0]">0</map>
    <map out="ex2[:, 1:]">ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1])</map>
    <map out="hz2[:-1, :-1]">hz[:-1, :-1] - 0.7 * (ex2[:-1, 1:] - ex2[:-1, :-1] + ey2[1:, :-1] - ey2[:-1, :-1])</map>
  </repeat>
</graph>
