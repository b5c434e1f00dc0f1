<!-- The prices of call options: a map of math functions. -->
<graph name="black_scholes">
  <input name="price" type="float" shape="n"/>
  <input name="strike" type="float" shape="n"/>
  <input name="years" type="float" shape="n"/>
  <output name="o"/>
  <map out="d1">(log(price / strike) + 0.065 * years) / (0.3 * sqrt(years))</map>
  <map out="d2">d1 - 0.3 * sqrt(years)</map>
  <map out="o">price * (1 + erf(d1 / sqrt(2))) / 2 - strike * exp(-0.02 * years) * (1 + erf(d2 / sqrt(2))) / 2</map>
</graph>
