<!-- The level that best splits the values in two, as skimage.filters.threshold_otsu of floats. `out` is a uchar
     mask of the values above `level`. Values that are not finite do not count towards the level. -->
<graph name="otsu">
  <param name="bins" type="int" default="256"/>
  <input name="in"/>
  <output name="out"/>
  <output name="level"/>
  <assert test="bins >= 2">bins must be at least 2</assert>

  <map out="for_least">where(isfinite(in), in, inf)</map>
  <map out="for_most">where(isfinite(in), in, -inf)</map>
  <reduce op="min" in="for_least" out="least"/>
  <reduce op="max" in="for_most" out="most"/>
  <histogram in="in" bins="bins" min="least" max="most" out="counts"/>

  <!-- For a cut after each bin, the variance between the two classes. -->
  <map out="moments" index="i">i * counts[i]</map>
  <scan in="counts" out="count"/>
  <scan in="moments" out="moment"/>
  <map out="variance">
    above = count[-1] - count;
    gap = moment / count - (moment[-1] - moment) / above;
    where(count > 0 and above > 0, gap * gap * count * above, 0)
  </map>
  <reduce op="argmax" in="variance" out="best"/>
  <map out="level">least + (best + 0.5) * ((most - least) / bins)</map>
  <map out="out">in > level</map>
</graph>
