<!-- From ten bits of RGGB to a photograph, in integers: hot pixels, Malvar's demosaic, a colour matrix, a curve and sharpening. -->
<graph name="camera_pipeline">
  <input name="raw" type="ushort" shape="h, w"/>
  <input name="matrix" type="int" shape="3, 3"/>
  <input name="curve" type="uchar" shape="1024"/>
  <output name="o" type="uchar" shape="h, w, 3"/>
  <buffer name="rgb" type="int" shape="h, w, 3"/>
  <map out="a" index="y, x" border="mirror">min(raw[y, x], max(max(raw[y-2, x], raw[y+2, x]), max(raw[y, x-2], raw[y, x+2])))</map>
  <map out="across" index="y, x" border="mirror">a[y, x-1] + a[y, x+1]</map>
  <map out="down" index="y, x" border="mirror">a[y-1, x] + a[y+1, x]</map>
  <map out="wide" index="y, x" border="mirror">a[y, x-2] + a[y, x+2]</map>
  <map out="tall" index="y, x" border="mirror">a[y-2, x] + a[y+2, x]</map>
  <map out="corners" index="y, x" border="mirror">a[y-1, x-1] + a[y-1, x+1] + a[y+1, x-1] + a[y+1, x+1]</map>
  <map out="green">(8 * a + 4 * (across + down) - 2 * (wide + tall)) >> 4</map>
  <map out="of_row">(10 * a + 8 * across - 2 * (wide + corners) + tall) >> 4</map>
  <map out="of_column">(10 * a + 8 * down - 2 * (tall + corners) + wide) >> 4</map>
  <map out="opposite">(12 * a + 4 * corners - 3 * (wide + tall)) >> 4</map>
  <map out="low" index="y, x" shape="h, 1">y % 2 == 1</map>
  <map out="odd" index="x" shape="w">x % 2 == 1</map>
  <map out="rgb[:, :, 0]">where(low, where(odd, opposite, of_column), where(odd, of_row, a))</map>
  <map out="rgb[:, :, 1]">where(low == odd, green, a)</map>
  <map out="rgb[:, :, 2]">where(low, where(odd, a, of_row), where(odd, of_column, opposite))</map>
  <matmul a="rgb" b="matrix" out="mixed"/>
  <map out="toned" index="y, x, c">curve[clamp(mixed[y, x, c] >> 8, 0, 1023)]</map>
  <map out="rows" index="y, x, c">toned[y-1, x, c] + 2 * toned[y, x, c] + toned[y+1, x, c]</map>
  <map out="soft" index="y, x, c">(rows[y, x-1, c] + 2 * rows[y, x, c] + rows[y, x+1, c]) >> 4</map>
  <map out="o">clamp(2 * toned - soft, 0, 255)</map>
</graph>
