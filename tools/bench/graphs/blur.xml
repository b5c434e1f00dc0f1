<!-- A separable binomial blur of nine taps. -->
<graph name="blur">
  <input name="img" type="float" shape="h, w"/>
  <output name="result"/>

  <map out="across" index="y, x">
    (img[y, x-4] + img[y, x+4] + 8 * (img[y, x-3] + img[y, x+3]) + 28 * (img[y, x-2] + img[y, x+2]) +
     56 * (img[y, x-1] + img[y, x+1]) + 70 * img[y, x]) / 256
  </map>
  <map out="result" index="y, x">
    (across[y-4, x] + across[y+4, x] + 8 * (across[y-3, x] + across[y+3, x]) + 28 * (across[y-2, x] + across[y+2, x]) +
     56 * (across[y-1, x] + across[y+1, x]) + 70 * across[y, x]) / 256
  </map>
</graph>
