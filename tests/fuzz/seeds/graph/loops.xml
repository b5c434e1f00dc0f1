<graph><input name="a" type="float" shape="h, w"/><output name="o"/><output name="log" type="float" shape="9"/>
<repeat count="9" var="t" until="log[t] &lt; 1" steps="k"><carry name="u" init="a" next="v" final="o"/>
<map out="v" index="y, x" border="wrap">u[y - 1, x] + t</map><reduce op="max" in="v" out="log[t]"/>
<assert test="log[t] > 0">no</assert></repeat></graph>
