<!-- Removes from sinograms the stripes that would become rings. The first axis is the angle, and the last runs
     across the beam. A stripe is what a column's mean has beyond the median of the `size` means around it.
     The means leave NaNs out. Integers give float. -->
<graph name="remove-stripes">
  <param name="size" type="int" default="11"/>
  <input name="in"/>
  <output name="out"/>
  <output name="stripes"/>
  <assert test="rank(in) >= 2">a sinogram has two axes</assert>

  <map out="values">in * 1.0</map>
  <reduce op="mean" in="values" axis="0" skipnan="yes" out="profile"/>
  <median in="profile" size="1 for j in range(rank(in) - 2), size" out="smooth"/>
  <map out="stripes">profile - smooth</map>
  <map out="out">values - stripes</map>
</graph>
