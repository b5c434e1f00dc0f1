<!-- Absorption from detector frames. The darks are averaged; the flats take the median, which ignores stray hits.
     cldag run flat_field.xml frames='raw/*.tif' darks='dark/*.tif' flats='flat/*.tif' absorption=out.tif -->
<graph name="flat-field">
  <input name="frames" shape="n, h, w"/>
  <input name="darks" type="float" shape="dark_count, h, w"/>
  <input name="flats" type="float" shape="flat_count, h, w"/>
  <output name="absorption"/>

  <reduce op="mean" in="darks" axis="0" out="dark"/>
  <reduce op="median" in="flats" axis="0" out="flat"/>
  <use graph="flat-field">
    <arg name="in" in="frames"/> <arg name="dark" in="dark"/> <arg name="flat" in="flat"/>
    <arg name="out" out="transmission"/>
  </use>
  <map out="absorption">-log(max(transmission, 1e-6))</map>
</graph>
