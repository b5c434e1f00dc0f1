<!-- A step of Shazeer and Stern's optimiser: the gradient is scaled by its moments over rows and columns, clipped, and sized to the weights. -->
<graph name="adafactor">
  <input name="a" type="float" shape="h, w"/>
  <input name="gradient" type="float" shape="h, w"/>
  <input name="old_rows" type="float" shape="h"/>
  <input name="old_columns" type="float" shape="w"/>
  <output name="o"/>
  <map out="squares">gradient ** 2</map>
  <reduce op="mean" axis="1" in="squares" out="new_rows"/>
  <reduce op="mean" axis="0" in="squares" out="new_columns"/>
  <map out="rows">0.8 * old_rows + 0.2 * new_rows</map>
  <map out="columns">0.8 * old_columns + 0.2 * new_columns</map>
  <reduce op="mean" in="rows" out="level"/>
  <map out="update">gradient / sqrt(rows[:, None] / level) / sqrt(columns)</map>
  <map out="update_squares">update ** 2</map>
  <reduce op="mean" in="update_squares" out="update_power"/>
  <map out="weight_squares">a ** 2</map>
  <reduce op="mean" in="weight_squares" out="weight_power"/>
  <map out="o">a - 0.1 * max(sqrt(weight_power), 0.001) * update / max(sqrt(update_power), 1)</map>
</graph>
