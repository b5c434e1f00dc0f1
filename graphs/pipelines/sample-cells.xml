<!-- Makes a volume for the microscopy job: nuclei in two channels, on an uneven and noisy background.
     cldag run sample-cells stack=cells.ome.tif -->
<graph name="sample-cells">
  <param name="depth" type="int" default="16"/>
  <param name="side" type="int" default="240"/>
  <param name="seed" type="int" default="1"/>
  <output name="stack" type="ushort"/>

  <!-- One nucleus in each block of 16 by 40 by 40 voxels, with its own place, radius and stain. -->
  <random out="dice" seed="seed" shape="ceil_div(depth, 16), ceil_div(side, 40), ceil_div(side, 40), 5"/>
  <random out="noise" seed="seed + 1" distribution="normal" shape="depth, 2, side, side"/>
  <map out="stack" index="z, c, y, x" shape="depth, 2, side, side">
    k = z // 16; j = y // 40; i = x // 40;
    r = sqrt((2 * (z % 16 - 6 - 3 * dice[k, j, i, 0])) ** 2 + (y % 40 - 14 - 12 * dice[k, j, i, 1]) ** 2
             + (x % 40 - 14 - 12 * dice[k, j, i, 2]) ** 2);
    inside = clamp(6 + 6 * dice[k, j, i, 3] - r, 0, 1);
    500 + 1500 * x / side + inside * where(c == 0, 1000, 3000 * dice[k, j, i, 4]) + 120 * noise[z, c, y, x]
  </map>
</graph>
