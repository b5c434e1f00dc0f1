<!-- Each pixel is a mean of the 5 x 5 around it, weighted by how alike their 3 x 3 patches are. -->
<graph name="non_local_means">
  <input name="a" type="float" shape="h, w"/>
  <output name="o"/>
  <map out="weight" index="j, i, y, x" shape="5, 5, h, w">
    exp(-2 * sum((a[y + j - 2 + v, x + i - 2 + u] - a[y + v, x + u]) ** 2 for v in range(-1, 2) for u in range(-1, 2)))</map>
  <map out="o" index="y, x" shape="h, w">
    sum(weight[j, i, y, x] * a[y + j - 2, x + i - 2] for j in range(5) for i in range(5))
    / sum(weight[j, i, y, x] for j in range(5) for i in range(5))</map>
</graph>
