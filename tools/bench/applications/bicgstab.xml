<!-- Steady convection and diffusion, whose matrix is not symmetric, by van der Vorst's stabilised biconjugate gradients. -->
<graph name="bicgstab">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="none" shape="h, w">0.0</map>
  <map out="squares">a * a</map>
  <reduce op="sum" in="squares" out="rho0"/>
  <repeat count="8">
    <carry name="u" init="none" next="u2" final="o"/>
    <carry name="r" init="a" next="r2"/>
    <carry name="p" init="a" next="p2"/>
    <carry name="rho" init="rho0" next="rho2"/>
    <map out="v" index="y, x" border="zero">5 * p[y, x] - 1.3 * p[y, x-1] - p[y, x+1] - 1.2 * p[y-1, x] - p[y+1, x]</map>
    <map out="av">a * v</map>
    <reduce op="sum" in="av" out="along"/>
    <map out="alpha">rho / along</map>
    <map out="s">r - alpha * v</map>
    <map out="t" index="y, x" border="zero">5 * s[y, x] - 1.3 * s[y, x-1] - s[y, x+1] - 1.2 * s[y-1, x] - s[y+1, x]</map>
    <map out="ts">t * s</map>
    <map out="tt">t * t</map>
    <reduce op="sum" in="ts" out="above"/>
    <reduce op="sum" in="tt" out="below"/>
    <map out="omega">above / below</map>
    <map out="u2">u + alpha * p + omega * s</map>
    <map out="r2">s - omega * t</map>
    <map out="ar">a * r2</map>
    <reduce op="sum" in="ar" out="rho2"/>
    <map out="p2">r2 + rho2 / rho * alpha / omega * (p - omega * v)</map>
  </repeat>
</graph>
