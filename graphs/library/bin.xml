<!-- The mean of each square of `factor` by `factor` pixels. Rows and columns left over are dropped.
     Integers give float. -->
<graph name="bin">
  <param name="factor" type="int" default="2"/>
  <input name="in"/>
  <output name="out"/>
  <assert test="factor >= 1">factor must be at least 1</assert>

  <let name="h" value="dim(in, 0) // factor"/>
  <let name="w" value="dim(in, 1) // factor"/>
  <map out="whole_squares">in[:h * factor, :w * factor] * 1.0</map>
  <resize in="whole_squares" shape="h, w" out="out"/>
</graph>
