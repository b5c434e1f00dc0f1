<!-- A software radio: tune to a station, filter and thin its channel, take the turn of the phase, and filter and thin that. -->
<graph name="fm_receiver">
  <input name="a" type="short" shape="samples, 2"/>
  <input name="tuner" type="float" shape="32, 2"/>
  <input name="channel" type="float" shape="32"/>
  <input name="audio" type="float" shape="40"/>
  <output name="o"/>
  <let name="m" value="(samples - 32) // 4 + 1"/>
  <map out="tuned" index="i" shape="samples">complex(float(a[i, 0]), float(a[i, 1])) * complex(tuner[i % 32, 0], tuner[i % 32, 1])</map>
  <map out="station" index="i" shape="m">sum(channel[k] * tuned[4 * i + k] for k in range(32))</map>
  <map out="turn">arg(station[1:] * conj(station[:-1]))</map>
  <map out="o" index="i" shape="(m - 41) // 5 + 1">sum(audio[k] * turn[5 * i + k] for k in range(40))</map>
</graph>
