<!-- The fast guided filter: lines are fitted in windows of a picture a quarter as wide, and enlarged again. -->
<graph name="guided_filter">
  <input name="guide" type="float" shape="h, w"/>
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <resize in="guide" shape="h // 4, w // 4" out="term0"/>
  <resize in="a" shape="h // 4, w // 4" out="term1"/>
  <map out="term2">term0 * term0</map>
  <map out="term3">term0 * term1</map>
  <map out="term4">(mean3 - mean0 * mean1) / (mean2 - mean0 ** 2 + 0.001)</map>
  <map out="term5">mean1 - term4 * mean0</map>
  <for var="j" to="6">
    <use graph="box">
      <arg name="in" in="term{j}"/> <arg name="size" value="9"/> <arg name="border" value="clamp"/> <arg name="out" out="mean{j}"/>
    </use>
  </for>
  <resize in="mean4" shape="h, w" out="slope"/>
  <resize in="mean5" shape="h, w" out="offset"/>
  <map out="o">slope * guide + offset</map>
</graph>
