<!-- Corrects a frame, or a stack of them, for the detector's dark level and gain. A pixel whose flat is no
     brighter than its dark gives 0. Integers give float. -->
<graph name="flat-field">
  <input name="in"/>
  <input name="dark"/>
  <input name="flat"/>
  <output name="out"/>

  <!-- Large counts are subtracted before they become floats, and never so that an unsigned one wraps. -->
  <map out="signal">where(in >= dark, 1.0 * (in - dark), -1.0 * (dark - in))</map>
  <map out="out">where(flat > dark, signal / (flat - dark), 0)</map>
</graph>
