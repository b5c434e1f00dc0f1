<!-- Unsharp masking in double precision. -->
<graph name="unsharp">
  <input name="img" type="double" shape="h, w"/>
  <output name="result"/>

  <map out="across" index="y, x">img[y, x-1] + img[y, x] + img[y, x+1]</map>
  <map out="smooth" index="y, x">(across[y-1, x] + across[y, x] + across[y+1, x]) / 9</map>
  <map out="result">img + 1.5 * (img - smooth)</map>
</graph>
