<!-- Paganin's phase retrieval, for a flat-corrected projection or a stack of them. `energy` is in keV, `distance`
     to the detector in millimetres, and `pixel` in micrometres. `ratio` is the material's delta over beta. The
     result is a transmission again, so take -log of it. -->
<graph name="paganin">
  <param name="energy" type="double"/>
  <param name="distance" type="double"/>
  <param name="pixel" type="double"/>
  <param name="ratio" type="double" default="100"/>
  <input name="in" type="float"/>
  <output name="out"/>
  <assert test="rank(in) >= 2">a projection has two axes</assert>
  <assert test="energy > 0 and pixel > 0 and distance >= 0 and ratio >= 0">
    energy and pixel must be above 0, and distance and ratio cannot be negative
  </assert>

  <!-- The filter is 1 / (1 + strength * f²), for f in cycles a pixel. The wavelength is in micrometres. -->
  <let name="wavelength" value="1.23984198e-3 / energy"/>
  <let name="strength" value="pi * wavelength * (1000 * distance) * ratio / pixel ** 2"/>

  <!-- Transforms wrap around, so the edges are continued for eight decay lengths, and then up to a length that
       transforms quickly. -->
  <let name="margin" value="int(8 * sqrt(abs(strength)) / (2 * pi)) + 8"/>
  <let name="room" value="min(odd * 2 ** max(int(ceil(log2((dim(in, j) + 2 * margin) / odd))), 1) for odd in range(1, 10, 2) if odd != 7)
                          for j in range(-2, 0)"/>
  <let name="pages" value="dim(in, j) for j in range(rank(in) - 2)"/>
  <map out="wide" index="p{j} for j in range(size(pages)), y, x" shape="pages, room">
    in[p{j} for j in range(size(pages)), y - margin, x - margin]
  </map>
  <map out="filter" index="y, x" shape="room[0], room[1] // 2 + 1">
    1 / (1 + strength * ((min(y, room[0] - y) / room[0]) ** 2 + (x / room[1]) ** 2))
  </map>
  <fft in="wide" real="yes" axes="-2, -1" out="terms"/>
  <map out="damped">terms * filter</map>
  <fft in="damped" real="yes" inverse="yes" axes="-2, -1" out="smooth"/>
  <map out="out">smooth[..., margin:margin + dim(in, -2), margin:margin + dim(in, -1)]</map>
</graph>
