<!-- The textbook matrix product, twice: a loop over a size inside the kernel, summing in global memory. -->
<graph name="product">
  <input name="a" type="float" shape="n, n"/>
  <input name="b" type="float" shape="n, n"/>
  <output name="o"/>
  <map out="m0">a</map>
  <for var="p" to="2">
    <buffer name="m{p + 1}" type="float" shape="n, n"/>
    <kernel src="product.cl" global="round_up(n, 32), round_up(n, 8)" local="32, 8">
      <arg name="left" in="m{p}"/> <arg name="right" in="b"/> <arg name="out" out="m{p + 1}"/> <arg name="n" value="n"/>
    </kernel>
  </for>
  <map out="o">m2</map>
</graph>
