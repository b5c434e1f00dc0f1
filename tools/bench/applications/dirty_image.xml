<!-- A radio interferometer's picture of a wide field, by the direct sum of every baseline's fringe at every pixel. -->
<graph name="dirty_image">
  <input name="sky" type="float" shape="n"/>
  <input name="baselines" type="float" shape="count, 3"/>
  <input name="amplitude" type="float" shape="count"/>
  <input name="phase" type="float" shape="count"/>
  <output name="o"/>
  <map out="depth">sqrt(1 - sky[:, None] ** 2 - sky ** 2) - 1</map>
  <map out="delay">sky[None, :, None] * baselines[:, 0] + sky[:, None, None] * baselines[:, 1] + depth[:, :, None] * baselines[:, 2]</map>
  <map out="fringes">amplitude * cos(2 * pi * delay + phase)</map>
  <reduce op="mean" axis="2" in="fringes" out="o"/>
</graph>
