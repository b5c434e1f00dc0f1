<!-- Takes a lens's radial distortion out of a colour photograph, reading between its pixels. -->
<graph name="undistort">
  <input name="a" type="uchar" shape="h, w, 3"/>
  <output name="o" type="uchar" shape="h, w, 3"/>
  <let name="cy" value="(h - 1) / 2"/>
  <let name="cx" value="(w - 1) / 2"/>
  <map out="scale" index="y, x" shape="h, w">r2 = ((y - cy) ** 2 + (x - cx) ** 2) / (cy ** 2 + cx ** 2); 0.85 + 0.1 * r2 + 0.03 * r2 ** 2</map>
  <map out="o" index="y, x, c">sample(a, cy + (y - cy) * scale[y, x], cx + (x - cx) * scale[y, x], c)</map>
</graph>
