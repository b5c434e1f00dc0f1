<!-- Makes sound for the signals job, at 48,000 samples a second: a whistle in each second, in noise and hum.
     cldag run sample-recording samples=night.wav:48000 -->
<graph name="sample-recording">
  <param name="seconds" type="int" default="12"/>
  <output name="samples" type="short"/>

  <!-- The whistles climb from 500 Hz to 3,000 Hz in steps of 500 Hz. The one at 9,000 Hz must not alias. -->
  <random out="noise" distribution="normal" shape="48000 * seconds"/>
  <map out="samples" index="i">
    t = i % 48000;
    turns = 500 * (i // 48000 % 6 + 1) * t % 48000 / 24000;
    6000 * exp(-((t - 24000) / 4000) ** 2) * sinpi(turns) + 2000 * sinpi(3 * t / 8) + 300 * sinpi(t / 4800) + 800 * noise[i]
  </map>
</graph>
