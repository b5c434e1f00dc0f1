<!-- Landau and Lifshitz's equation: unit spins turn about the field of their neighbours, an easy axis and a magnet, and settle. -->
<graph name="micromagnet">
  <input name="a" type="float" shape="d, h, w, 3"/>
  <output name="o"/>
  <const name="easy" type="float">0 0 0.4</const>
  <const name="applied" type="float">0.1 0.2 0</const>
  <repeat count="8">
    <carry name="m" init="a" next="m2" final="o"/>
    <map out="exchange" index="z, y, x, c">m[z-1, y, x, c] + m[z+1, y, x, c] + m[z, y-1, x, c] + m[z, y+1, x, c]
      + m[z, y, x-1, c] + m[z, y, x+1, c] - 6 * m[z, y, x, c]</map>
    <map out="field">exchange + easy * m + applied</map>
    <map out="torque" index="z, y, x, c" shape="d, h, w, 3" border="wrap">
      m[z, y, x, c+1] * field[z, y, x, c-1] - m[z, y, x, c-1] * field[z, y, x, c+1]</map>
    <map out="drag" index="z, y, x, c" shape="d, h, w, 3" border="wrap">
      m[z, y, x, c+1] * torque[z, y, x, c-1] - m[z, y, x, c-1] * torque[z, y, x, c+1]</map>
    <map out="moved">m - 0.04 * (torque + 0.5 * drag)</map>
    <map out="squares">moved ** 2</map>
    <reduce op="sum" axis="3" keepdims="yes" in="squares" out="square"/>
    <map out="m2">moved / sqrt(square)</map>
  </repeat>
</graph>
