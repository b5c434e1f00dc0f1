<!-- The short-time Fourier transform, as scipy.signal.stft with a Hann window, boundary=None and padded=False.
     It has a row for each window of time. A real signal gives window // 2 + 1 frequencies from 0 up, and a
     complex one gives all, in the order of numpy.fft. Channels stay last. -->
<graph name="stft">
  <param name="window" type="int" default="256"/>
  <param name="hop" type="int" default="window - window // 2"/>
  <input name="in"/>
  <output name="out"/>
  <assert test="window >= 2 and hop >= 1">window must be at least 2, and hop at least 1</assert>
  <assert test="dim(in, 0) >= window">the signal is shorter than one window</assert>

  <!-- An empty array, only for its type: double for doubles, and float for others. -->
  <map out="precision">1.0 * abs(in[:0])</map>
  <map out="hann" index="i" shape="window">2 * sinpi({type(precision)}(i) / window) ** 2 / window</map>
  <let name="channels" value="dim(in, j) for j in range(1, rank(in))"/>
  <map out="pieces" index="t, i, c{j} for j in range(size(channels))"
       shape="max((dim(in, 0) - window) // max(hop, 1) + 1, 0), window, channels">
    in[t * hop + i, c{j} for j in range(size(channels))] * hann[i]
  </map>
  <fft in="pieces" real="{not iscomplex(in)}" axes="1" out="out"/>
</graph>
