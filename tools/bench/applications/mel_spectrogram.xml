<!-- The features of speech recognition: overlapping frames, a window, their power spectra, a filter bank and a logarithm. -->
<graph name="mel_spectrogram">
  <input name="a" type="float" shape="n"/>
  <input name="window" type="float" shape="512"/>
  <input name="bank" type="float" shape="257, 64"/>
  <output name="o"/>
  <map out="frames" index="f, t" shape="n // 128 - 3, 512">a[128 * f + t] * window[t]</map>
  <fft in="frames" real="yes" out="terms"/>
  <map out="power">abs(terms) ** 2</map>
  <matmul a="power" b="bank" out="bands"/>
  <map out="o">log(bands + 0.1)</map>
</graph>
