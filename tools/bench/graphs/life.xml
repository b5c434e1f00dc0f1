<!-- Conway's Game of Life on a torus: bytes, comparisons and a wrapping border in a loop. -->
<graph name="life">
  <param name="count" type="int" default="30"/>
  <input name="start" type="uchar" shape="h, w"/>
  <output name="result" type="uchar" shape="h, w"/>

  <repeat count="count">
    <carry name="cells" init="start" next="after" final="result"/>
    <map out="neighbours" index="y, x" border="wrap">
      cells[y-1, x-1] + cells[y-1, x] + cells[y-1, x+1] + cells[y, x-1] + cells[y, x+1] +
      cells[y+1, x-1] + cells[y+1, x] + cells[y+1, x+1]
    </map>
    <map out="after">neighbours == 3 or (neighbours == 2 and cells == 1)</map>
  </repeat>
</graph>
