<!-- A long recording of sound or IQ samples to a spectrogram and a list of its peaks.
     cldag run signals samples=night.wav rate=night.wav@rate power=power.tif peaks=peaks.csv -->
<graph name="signals">
  <param name="factor" type="int" default="6"/>     <!-- by which the sample rate is lowered -->
  <param name="cutoff" type="float" default="50"/>  <!-- in Hz: anything slower is filtered out -->
  <param name="window" type="int" default="1024"/>  <!-- in samples at the lower rate -->
  <param name="hop" type="int" default="window // 2"/>
  <param name="above" type="float" default="20"/>   <!-- how many decibels a peak must be above the mean -->
  <param name="apart" type="int" list="yes" default="9"/>  <!-- the rows and columns in which it is the highest -->
  <param name="iq" type="int" default="0"/>         <!-- 1 if two channels are I and Q -->
  <input name="samples"/>                           <!-- several channels are averaged -->
  <input name="rate" type="float" shape=""/>       <!-- in Hz -->
  <output name="power"/>                            <!-- in decibels: a row for each time, and rising frequencies -->
  <output name="peaks" type="Peak" rows="count"/>
  <struct name="Peak">
    <field name="seconds" type="float"/> <field name="hertz" type="float"/> <field name="decibels" type="float"/>
  </struct>

  <assert test="not iq or (rank(samples) == 2 and dim(samples, -1) == 2)">with iq=1 the samples need two channels</assert>
  <assert test="0 &lt;= 2 * cutoff * factor &lt; rate">cutoff must be from 0 up to half the lowered sample rate</assert>
  <if test="rank(samples) == 1"><map out="mono">samples</map></if>
  <if test="rank(samples) > 1 and iq"><map out="mono">complex(samples[:, 0], samples[:, 1])</map></if>
  <if test="rank(samples) > 1 and not iq">
    <map out="mono">sum(samples[:, c] for c in range({dim(samples, 1)})) / dim(samples, 1)</map>
  </if>
  <use graph="decimate"><arg name="in" in="mono"/> <arg name="factor" value="factor"/> <arg name="out" out="thinned"/></use>
  <!-- A NaN would stay in the next filter to the end of the recording, so it becomes silence. -->
  <map out="slow">where(thinned - thinned == 0, thinned, 0)</map>

  <!-- A Butterworth high-pass filter of the second order. -->
  <buffer name="section" type="float" shape="1, 6"/>
  <map out="section" index="s, j">
    k = tanpi(cutoff * factor / rate);
    b = 1 + sqrt(2) * k + k * k;
    (1 if j == 0 or j == 2 else -2 if j == 1 else b if j == 3 else 2 * (k * k - 1) if j == 4 else b - 2 * sqrt(2) * k) / b
  </map>
  <iir in="slow" sections="section" out="filtered"/>

  <use graph="stft">
    <arg name="in" in="filtered"/> <arg name="window" value="window"/> <arg name="hop" value="hop"/> <arg name="out" out="terms"/>
  </use>
  <let name="negative" value="window // 2 if iscomplex(mono) else 0"/>
  <map out="power" index="t, f" shape="dim(terms, 0), dim(terms, 1)" border="wrap">
    z = terms[t, f - negative];
    10 * log10(real(z) ** 2 + imag(z) ** 2 + 1e-20)
  </map>

  <reduce op="mean" in="power" out="usual"/>
  <use graph="peaks">
    <arg name="in" in="power"/> <arg name="level" value="usual + above"/> <arg name="size" value="apart"/>
    <arg name="count" out="count"/> <arg name="places" out="places"/> <arg name="heights" out="heights"/>
  </use>
  <map out="peaks" index="p" shape="size(heights)">
    Peak((places[p, 0] * hop + window / 2) * factor / rate, (places[p, 1] - negative) * rate / factor / window, heights[p])
  </map>
</graph>
