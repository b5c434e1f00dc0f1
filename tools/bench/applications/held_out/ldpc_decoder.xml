<!-- Five rounds of scaled min-sum decoding, for a quasi-cyclic code of 1,536 bits: each check has 6 bits, and each bit 3 checks. -->
<graph name="ldpc_decoder">
  <input name="heard" type="float" shape="n, 6, 256"/>
  <input name="turns" type="int" shape="3, 6"/>
  <output name="o"/>
  <map out="silence" shape="n, 3, 6, 256">0.0</map>
  <map out="places" index="c, z" shape="6, 1">c</map>
  <repeat count="5">
    <carry name="belief" init="heard" next="belief2" final="o"/>
    <carry name="replies" init="silence" next="replies2"/>
    <map out="asked" index="i, r, c, z">belief[i, c, (z + turns[r, c]) % 256] - replies[i, r, c, z]</map>
    <map out="sizes">abs(asked)</map>
    <map out="signs">where(asked &lt; 0, -1.0, 1.0)</map>
    <reduce op="prod" axis="2" keepdims="yes" in="signs" out="parity"/>
    <reduce op="min" axis="2" keepdims="yes" in="sizes" out="least"/>
    <reduce op="argmin" axis="2" keepdims="yes" in="sizes" out="weakest"/>
    <map out="others">where(places == weakest, inf, sizes)</map>
    <reduce op="min" axis="2" keepdims="yes" in="others" out="second"/>
    <map out="replies2">0.75 * parity * signs * where(places == weakest, second, least)</map>
    <map out="belief2" index="i, c, z">heard[i, c, z] + sum(replies2[i, r, c, (z - turns[r, c]) % 256] for r in range(3))</map>
  </repeat>
</graph>
