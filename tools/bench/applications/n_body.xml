<!-- The pull of every body on every other, by broadcasting. -->
<graph name="n_body">
  <input name="p" type="float" shape="n, 3"/>
  <input name="mass" type="float" shape="n"/>
  <output name="o"/>
  <map out="d">p[None, :, :] - p[:, None, :]</map>
  <map out="squares">d * d</map>
  <reduce op="sum" axis="2" in="squares" out="r2"/>
  <map out="strength">mass * (r2 + 0.01) ** -1.5</map>
  <map out="pull">d * strength[:, :, None]</map>
  <reduce op="sum" axis="1" in="pull" out="o"/>
</graph>
