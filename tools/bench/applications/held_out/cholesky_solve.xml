<!-- Many positive definite systems of 8 unknowns, all at once: Cholesky's factor column by column, and substitution down and up. -->
<graph name="cholesky_solve">
  <input name="a" type="float" shape="n, 8, 8"/>
  <input name="b" type="float" shape="n, 8"/>
  <output name="o" type="float" shape="n, 8"/>
  <buffer name="lower" type="float" shape="n, 8, 8"/>
  <buffer name="y" type="float" shape="n, 8"/>
  <for var="j" to="8">
    <map out="products">lower[:, j:, :j] * lower[:, j, None, :j]</map>
    <reduce op="sum" axis="2" in="products" out="known"/>
    <map out="column">a[:, j:, j] - known</map>
    <map out="lower[:, j:, j]">column / sqrt(column[:, :1])</map>

    <map out="earlier">lower[:, j, :j] * y[:, :j]</map>
    <reduce op="sum" axis="1" in="earlier" out="above"/>
    <map out="y[:, j]">(b[:, j] - above) / lower[:, j, j]</map>

    <map out="later">lower[:, j + 1:, j] * o[:, j + 1:]</map>
    <reduce op="sum" axis="1" in="later" out="below"/>
    <map out="o[:, j]">(y[:, j] - below) / lower[:, j, j]</map>
  </for>
</graph>
