<!-- A 3 x 3 convolution from 32 channels to 32, with a rectifier. -->
<graph name="conv_layer">
  <input name="a" type="float" shape="h, w, 32"/>
  <input name="weights" type="float" shape="3, 3, 32, 32"/>
  <output name="o"/>
  <map out="o" index="y, x, f" shape="h - 2, w - 2, 32">
    max(sum(a[y + j, x + i, c] * weights[j, i, c, f] for j in range(3) for i in range(3) for c in range(32)), 0)</map>
</graph>
