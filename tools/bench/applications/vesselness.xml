<!-- Frangi's filter for bright vessels: the eigenvalues of the Hessian at three scales, and the strongest response among them. -->
<graph name="vesselness">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <for var="sigma" from="1" to="4">
    <use graph="gaussian">
      <arg name="in" in="a"/> <arg name="sigma" value="sigma"/> <arg name="border" value="clamp"/> <arg name="out" out="soft"/>
    </use>
    <map out="xx" index="y, x">sigma ** 2 * (soft[y, x-1] - 2 * soft[y, x] + soft[y, x+1])</map>
    <map out="yy" index="y, x">sigma ** 2 * (soft[y-1, x] - 2 * soft[y, x] + soft[y+1, x])</map>
    <map out="xy" index="y, x">sigma ** 2 * (soft[y-1, x-1] - soft[y-1, x+1] - soft[y+1, x-1] + soft[y+1, x+1]) / 4</map>
    <map out="middle">(xx + yy) / 2</map>
    <map out="apart">sqrt(((xx - yy) / 2) ** 2 + xy ** 2)</map>
    <map out="along">middle + apart</map>
    <map out="across">middle - apart</map>
    <map out="response{sigma}">
      where(middle &lt; 0, exp(-2 * along ** 2 / (across ** 2 + 1e-10)) * (1 - exp(-200 * (along ** 2 + across ** 2))), 0)</map>
  </for>
  <map out="o">max(max(response1, response2), response3)</map>
</graph>
