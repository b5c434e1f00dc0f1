<!-- Undoes a known blur, as skimage.restoration.richardson_lucy with clip=False. `psf` is the image of a point,
     with as many axes as `in`. Integers give float. -->
<graph name="richardson-lucy">
  <param name="steps" type="int" default="10"/>
  <input name="in"/>
  <input name="psf"/>
  <output name="out"/>
  <assert test="rank(psf) == rank(in)">psf must have as many axes as the image</assert>

  <!-- Convolutions are products of spectra. They wrap around, so there is a margin of zeros, and it is rounded
       up to a length that transforms quickly. -->
  <let name="axes" value="j for j in range(rank(in))"/>
  <let name="lengths" value="dim(in, j) for j in range(rank(in))"/>
  <let name="needed" value="max(dim(in, j) + dim(psf, j) // 2, dim(psf, j)) for j in range(rank(in))"/>
  <let name="room" value="min(odd * 2 ** max(int(ceil(log2(needed[j] / odd))), 1) for odd in range(1, 10, 2) if odd != 7)
                          for j in range(rank(in))"/>

  <!-- The blur and its mirror image, each with its centre moved to the origin. -->
  <map out="seen">in * 1.0</map>
  <for var="back" to="2">
    <buffer name="spot" type="{type(seen)}" shape="room"/>
    <map out="spot" index="i{j} for j in range(rank(in))" border="zero">
      psf[(dim(psf, j) // 2 - i{j} if back else (dim(psf, j) - 1) // 2 + i{j}) % room[j] for j in range(rank(in))]
    </map>
    <fft in="spot" real="yes" axes="axes" out="response{back}"/>
  </for>

  <buffer name="grey" type="{type(seen)}" shape="lengths"/>
  <map out="grey">0.5</map>
  <repeat count="steps">
    <carry name="guess" init="grey" next="better" final="out"/>
    <fft in="guess" real="yes" axes="axes" n="room" out="guess_terms"/>
    <map out="blurred_terms">guess_terms * response0</map>
    <fft in="blurred_terms" real="yes" inverse="yes" axes="axes" n="room" out="blurred"/>
    <map out="ratio" index="i{j} for j in range(rank(in))" shape="lengths">
      seen[i{j} for j in range(rank(in))] / (blurred[i{j} for j in range(rank(in))] + 1e-12)
    </map>
    <fft in="ratio" real="yes" axes="axes" n="room" out="ratio_terms"/>
    <map out="gain_terms">ratio_terms * response1</map>
    <fft in="gain_terms" real="yes" inverse="yes" axes="axes" n="room" out="gain"/>
    <map out="better" index="i{j} for j in range(rank(in))" shape="lengths">
      guess[i{j} for j in range(rank(in))] * gain[i{j} for j in range(rank(in))]
    </map>
  </repeat>
</graph>
