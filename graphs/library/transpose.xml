<!-- Reorders the axes, as numpy.transpose. By default it swaps the first two. Axes that `order` leaves out stay
     at the end. -->
<graph name="transpose">
  <param name="order" type="int" list="yes" default="1, 0"/>
  <input name="in"/>
  <output name="out"/>
  <assert test="sum(sum(order[k] == j for k in range(size(order))) == 1 for j in range(rank(in))) == size(order)
                and max(order[k] for k in range(size(order))) &lt; size(order)">
    order must name each of the first axes once, as in 2, 0, 1
  </assert>

  <let name="from" value="order[j] if j &lt; size(order) else j for j in range(rank(in))"/>
  <map out="out" index="i{from[j]} for j in range(rank(in))" shape="dim(in, from[j]) for j in range(rank(in))">
    in[i{j} for j in range(rank(in))]
  </map>
</graph>
