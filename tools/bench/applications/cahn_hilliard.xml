<!-- An alloy that separates into two phases: a Laplacian of a Laplacian, with no flow through the walls. -->
<graph name="cahn_hilliard">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <repeat count="20">
    <carry name="c" init="a" next="c2" final="o"/>
    <map out="lap" index="y, x">c[y-1,x] + c[y+1,x] + c[y,x-1] + c[y,x+1] - 4 * c[y,x]</map>
    <map out="mu">c ** 3 - c - 0.5 * lap</map>
    <map out="c2" index="y, x">c[y,x] + 0.02 * (mu[y-1,x] + mu[y+1,x] + mu[y,x-1] + mu[y,x+1] - 4 * mu[y,x])</map>
  </repeat>
</graph>
