<!-- Thumbnails of many pictures, each written straight into its region of one sheet.
     cldag run contact_sheet.xml pictures='holiday/*.jpg' sheet=sheet.png -->
<graph name="contact-sheet">
  <param name="columns" type="int" default="ceil(sqrt(n))"/>
  <param name="width" type="int" default="160"/>
  <input name="pictures" type="uchar" channels="3" shape="n, h, w, 3"/>
  <let name="height" value="max(width * h // w, 1)"/>
  <let name="rows" value="ceil_div(n, columns)"/>
  <output name="sheet" type="uchar" shape="rows * height, columns * width, 3"/>

  <for var="i" to="n">
    <let name="top" value="i // columns * height"/>
    <let name="left" value="i % columns * width"/>
    <resize in="pictures[i]" out="sheet[top : top + height, left : left + width]"/>
  </for>
  <let name="spare" value="rows * columns - n"/>
  <map name="blank cells" out="sheet[-height:, (columns - spare) * width:]">255</map>
</graph>
