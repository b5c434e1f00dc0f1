<!-- Corrects a frame, or a stack of them, for the detector's dark level and gain. A pixel whose flat is no
     brighter than its dark gives 0. Integers give float. -->
<graph name="flat-field">
  <input name="in"/>
  <input name="dark"/>
  <input name="flat"/>
  <output name="out"/>

  <map out="beam">flat * 1.0 - dark</map>
  <map out="out">where(beam > 0, (in * 1.0 - dark) / beam, 0)</map>
</graph>
