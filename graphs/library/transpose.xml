<!-- Swaps the first two axes. -->
<graph name="transpose">
  <input name="in"/>
  <output name="out"/>

  <map out="out" index="y, x, ..." shape="dim(in, 1), dim(in, 0), ...">in[x, y, ...]</map>
</graph>
