<!-- Heat spreads through a plate whose edges are insulated. `rate` is diffusivity * time step / spacing^2.
     cldag run heat.xml start=photo.png end=later.tif steps=200 -->
<graph name="heat">
  <param name="steps" type="int" default="100"/>
  <param name="rate" type="float" default="0.2"/>
  <input name="start" type="float" channels="1" shape="h, w"/>
  <output name="end"/>
  <assert test="0 &lt;= rate &lt;= 0.25">the scheme is stable only for a rate from 0 to 0.25</assert>

  <repeat count="steps">
    <carry name="now" init="start" next="later" final="end"/>
    <map out="later" index="y, x">
      now[y, x] + rate * (now[y-1, x] + now[y+1, x] + now[y, x-1] + now[y, x+1] - 4 * now[y, x])
    </map>
  </repeat>
</graph>
