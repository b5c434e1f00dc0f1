<!-- Power in decibels, with a row for each window of time and a column for each frequency.
     cldag run spectrogram.xml sound=sound.npy power=power.tif -->
<graph name="spectrogram">
  <param name="window" type="int" default="256"/>
  <param name="hop" type="int" default="window // 2"/>
  <input name="sound" type="float" shape="n"/>
  <output name="power"/>
  <assert test="n >= window">the sound is shorter than one window</assert>

  <map name="hann" out="pieces" index="t, i" shape="max((n - window) // hop + 1, 0), window">
    sound[t * hop + i] * sinpi(i / window) ** 2
  </map>
  <fft in="pieces" real="yes" out="terms"/>
  <map out="power">10 * log10(real(terms) ** 2 + imag(terms) ** 2 + 1e-12)</map>
</graph>
