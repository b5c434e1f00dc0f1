<!-- A search for radio pulses: 256 channels are whitened, summed along each trial's delays, and matched with boxes of 1 to 8 samples. -->
<graph name="dedisperse">
  <input name="a" type="uchar" shape="256, samples"/>
  <input name="delays" type="int" shape="trials, 256"/>
  <output name="o"/>
  <map out="power">float(a)</map>
  <reduce op="mean" axis="1" keepdims="yes" in="power" out="level"/>
  <reduce op="std" axis="1" keepdims="yes" in="power" out="spread"/>
  <map out="white">(power - level) / spread</map>
  <map out="series" index="k, t" shape="trials, samples - 512">sum(white[c, t + delays[k, c]] for c in range(256)) / 16</map>
  <map out="twos">series[:, :-1] + series[:, 1:]</map>
  <map out="fours">twos[:, :-2] + twos[:, 2:]</map>
  <map out="eights">fours[:, :-4] + fours[:, 4:]</map>
  <map out="o">max(max(series[:, :-7], twos[:, :-6] / sqrt(2)), max(fours[:, :-4] / 2, eights / sqrt(8)))</map>
</graph>
