<!-- The Gross-Pitaevskii equation by split steps: motion in the spectrum, and the trap and repulsion in space. -->
<graph name="condensate">
  <input name="a" type="float" shape="h, w"/>
  <input name="trap" type="float" shape="h, w"/>
  <input name="energy" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="start">complex(a, 0)</map>
  <map out="drift">exp(-0.1j * energy)</map>
  <repeat count="6">
    <carry name="wave" init="start" next="later" final="last"/>
    <fft in="wave" axes="0, 1" out="spectrum"/>
    <map out="turned">spectrum * drift</map>
    <fft in="turned" axes="0, 1" inverse="yes" out="moved"/>
    <map out="later">moved * exp(-0.1j * (trap + abs(moved) ** 2))</map>
  </repeat>
  <map out="o">abs(last) ** 2</map>
</graph>
