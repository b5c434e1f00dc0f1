<!-- Small inputs for the other pipelines of this folder. Bind the ones that you want:
     cldag run samples.xml photo=photo.png sinogram=sinogram.tif sound=sound.npy ... -->
<graph name="samples">
  <output name="photo" type="uchar"/>
  <output name="album" type="uchar"/>
  <output name="phantom"/>
  <output name="sinogram"/>
  <output name="darks" type="ushort"/>
  <output name="flats" type="ushort"/>
  <output name="frames" type="ushort"/>
  <output name="sound"/>

  <!-- A red box and a yellow disc on blue; then five dimmer and dimmer copies. -->
  <const name="paints" type="float" shape="3, 3">30 60 140  230 90 70  250 220 60</const>
  <map out="photo" index="y, x, c" shape="48, 64, 3">
    box = 10 &lt;= y &lt; 30 and 8 &lt;= x &lt; 28;
    disc = (y - 30) ** 2 + (x - 46) ** 2 &lt; 120;
    paints[box + 2 * disc, c] + x / 4
  </map>
  <map out="album" index="i, y, x, c" shape="5, 48, 64, 3">photo[y, x, c] * (1 - i / 6)</map>

  <!-- Discs, as x, y, radius and density, and the length of each ray inside them. -->
  <const name="discs" type="float" shape="3, 4">0 0 26 1   -9 -6 8 0.5   10 8 6 -0.5</const>
  <map out="layers" index="d, y, x" shape="3, 64, 64">
    discs[d, 3] * (hypot(x - 31.5 - discs[d, 0], y - 31.5 - discs[d, 1]) &lt; discs[d, 2])
  </map>
  <map out="chords" index="d, a, s" shape="3, 90, 64">
    off = s - 31.5 - discs[d, 0] * cospi(a / 90) - discs[d, 1] * sinpi(a / 90);
    2 * discs[d, 3] * sqrt(max(discs[d, 2] ** 2 - off ** 2, 0))
  </map>
  <map out="phantom">layers[0] + layers[1] + layers[2]</map>
  <map out="sinogram">chords[0] + chords[1] + chords[2]</map>

  <!-- A detector with noise, an uneven gain, and a stray hit in each flat. -->
  <random out="noise" shape="13, 64, 64"/>
  <map out="gain" index="y, x" shape="64, 64">20000 + 100 * x + 3000 * (y % 3)</map>
  <map out="darks">100 + 20 * noise[:5]</map>
  <map out="flats">110 + gain + 30000 * (noise[5:10] > 0.999)</map>
  <map out="frames">100 + 20 * noise[10:] + gain * exp(-phantom)</map>

  <!-- A tone that rises to half the highest frequency. -->
  <map out="sound" index="t" shape="4096">sinpi(t * t % 32768 / 16384)</map>
</graph>
