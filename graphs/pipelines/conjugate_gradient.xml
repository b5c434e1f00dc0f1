<!-- Solves Poisson's equation on a grid that is 0 outside, by conjugate gradients. The matrix is never stored:
     to solve another symmetric, positive definite system, change the map named "apply".
     cldag run conjugate_gradient.xml b=phantom.tif solution=solution.tif -->
<graph name="conjugate-gradient">
  <param name="tolerance" type="float" default="1e-5"/>
  <param name="limit" type="int" default="10 * (h + w) + 10"/>
  <input name="b" type="float" shape="h, w"/>
  <output name="solution"/>

  <map out="zeros" shape="h, w">0.0</map>
  <map out="b_squared">b * b</map>
  <reduce op="sum" in="b_squared" out="first_error"/>

  <repeat count="limit" until="new_error &lt;= tolerance ** 2 * first_error">
    <carry name="u" init="zeros" next="new_u" final="solution"/>
    <carry name="residual" init="b" next="new_residual"/>
    <carry name="p" init="b" next="new_p"/>
    <carry name="error" init="first_error" next="new_error"/>

    <map name="apply" out="Ap" index="y, x" border="zero">
      4 * p[y, x] - p[y-1, x] - p[y+1, x] - p[y, x-1] - p[y, x+1]
    </map>
    <map out="pAp">p * Ap</map>
    <reduce op="sum" in="pAp" out="curvature"/>
    <map out="alpha">where(curvature > 0, error / curvature, 0)</map>
    <map out="new_u">u + alpha * p</map>
    <map out="new_residual">residual - alpha * Ap</map>
    <map out="squares">new_residual ** 2</map>
    <reduce op="sum" in="squares" out="new_error"/>
    <map out="new_p">new_residual + where(error > 0, new_error / error, 0) * p</map>
  </repeat>
</graph>
