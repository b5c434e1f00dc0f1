<!-- The level that best splits the values in two, as skimage.filters.threshold_otsu. `out` is a uchar mask of the
     values above `level`. Values that are not finite do not count towards the level. Integers get a bin each, if
     there are enough bins, and `level` has their type. -->
<graph name="otsu">
  <let name="whole" value="{type(in)}(0.5) == 0"/>
  <param name="bins" type="int" default="65536 if whole and {type(in)}(256) == 256 else 256"/>
  <input name="in"/>
  <output name="out"/>
  <output name="level"/>
  <assert test="bins >= 2">bins must be at least 2</assert>

  <if test="whole">
    <reduce op="min" in="in" out="least"/>
    <reduce op="max" in="in" out="greatest"/>
    <map out="most">max(greatest, least + long(bins))</map>
    <else>
      <map out="finite">where(isfinite(in), in, nan)</map>
      <reduce op="min" in="finite" skipnan="yes" out="least"/>
      <reduce op="max" in="finite" skipnan="yes" out="most"/>
    </else>
  </if>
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
  <if test="whole">
    <map out="level">{type(in)}(least + long((best + 0.5) * ((ulong(most) - ulong(least)) / bins)))</map>
    <else><map out="level">least + (best + 0.5) * ((1.0 * most - least) / bins)</map></else>
  </if>
  <map out="out">in > level</map>
</graph>
