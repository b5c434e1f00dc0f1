<!-- The pitch of each frame of 16 kHz sound, by YIN: squared differences at 256 lags over their running mean, the first dip, and a parabola. -->
<graph name="pitch_tracker">
  <input name="a" type="float" shape="samples"/>
  <output name="o"/>
  <let name="frames" value="samples // 256 - 2"/>
  <map out="differences" index="f, k" shape="frames, 256">sum((a[256 * f + t] - a[256 * f + t + k + 1]) ** 2 for t in range(512))</map>
  <scan in="differences" axis="1" out="running"/>
  <map out="d" index="f, k">differences[f, k] * (k + 1) / running[f, k]</map>
  <map out="score">where(d[:, 1:-1] &lt; 0.15 and d[:, 1:-1] &lt;= d[:, 2:], -1, d[:, 1:-1])</map>
  <reduce op="argmin" axis="1" in="score" out="dip"/>
  <map out="o" index="f">
    before = d[f, dip[f]]; lowest = d[f, dip[f] + 1]; after = d[f, dip[f] + 2];
    16000 / (dip[f] + 2 + (before - after) / (2 * (before - 2 * lowest + after)))
  </map>
</graph>
