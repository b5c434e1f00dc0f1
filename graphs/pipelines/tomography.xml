<!-- A parallel-beam scan to a volume of 16-bit slices.
     cldag run tomography projections=scan.h5:/exchange/data flats=scan.h5:/exchange/data_white
         darks=scan.h5:/exchange/data_dark theta=scan.h5:/exchange/theta 'volume=slices/{index:04}.tif' -->
<graph name="tomography">
  <param name="hot" type="float" default="0.2"/>       <!-- a hot pixel's excess, as a share of the beam -->
  <param name="distance" type="double" default="0"/>   <!-- to the detector, in mm; 0 for no phase retrieval -->
  <param name="energy" type="double" default="20"/>    <!-- in keV -->
  <param name="pixel" type="double" default="1"/>      <!-- in micrometres -->
  <param name="ratio" type="double" default="100"/>    <!-- the material's delta over beta -->
  <param name="rings" type="int" default="11"/>        <!-- over twice the width of a stripe; 1 leaves them -->
  <param name="centre" type="float" default="-1"/>     <!-- the column of the axis; -1 finds it -->
  <param name="clip" type="double" default="0.1"/>     <!-- the percentage beyond each end of the grey scale -->
  <input name="projections" shape="angles, rows, columns"/>
  <input name="flats" type="float" shape="flat_count, rows, columns"/>
  <input name="darks" type="float" shape="dark_count, rows, columns"/>
  <input name="theta" type="float" shape="angles"/>    <!-- in degrees -->
  <output name="volume" type="ushort"/>
  <output name="axis"/>                                <!-- the centre that was used -->
  <output name="limits"/>                              <!-- the absorption in a pixel that 0 and 65535 stand for -->

  <map out="turned">abs(theta - theta[0])</map>
  <reduce op="max" in="turned" out="span"/>
  <assert test="span > 7">the angles are all within 7 degrees: theta must be in degrees, not radians</assert>

  <reduce op="mean" in="darks" axis="0" out="dark"/>
  <reduce op="median" in="flats" axis="0" out="flat"/>
  <map out="lit">flat - dark</map>
  <reduce op="mean" in="lit" skipnan="yes" out="beam"/>

  <!-- The median around a pixel stands in for it where it is hot or NaN, and always if it is dead. -->
  <median in="projections" size="1, 3, 3" out="usual"/>
  <median in="dark" out="usual_dark"/>
  <median in="flat" out="usual_flat"/>
  <map out="alive">lit > 0.1 * (usual_flat - usual_dark)</map>
  <map out="counts">where(alive and 1.0 * projections - usual &lt;= hot * beam, projections, usual)</map>
  <map out="black">where(alive, dark, usual_dark)</map>
  <map out="white">where(alive, flat, usual_flat)</map>
  <use graph="flat-field">
    <arg name="in" in="counts"/> <arg name="dark" in="black"/> <arg name="flat" in="white"/> <arg name="out" out="corrected"/>
  </use>
  <map out="striped">-log(max(corrected, 1e-6))</map>
  <use graph="remove-stripes">
    <arg name="in" in="striped"/> <arg name="size" value="rings"/> <arg name="stripes" out="stripes"/>
  </use>

  <!-- Phase retrieval spreads the stripes, so they are found before it and spread alike. -->
  <if test="distance > 0">
    <map out="sharp0">corrected</map>
    <map out="sharp1">stripes</map>
    <for var="i" to="2">
      <use graph="paganin">
        <arg name="energy" value="energy"/> <arg name="distance" value="distance"/> <arg name="pixel" value="pixel"/>
        <arg name="ratio" value="ratio"/> <arg name="in" in="sharp{i}"/> <arg name="out" out="spread{i}"/>
      </use>
    </for>
    <map out="absorption">-log(max(spread0, 1e-6)) - spread1</map>
    <else><map out="absorption">striped - stripes</map></else>
  </if>

  <!-- A few rows settle the centre and the grey scale, so that each slice can be saved as soon as it is made. -->
  <let name="gap" value="max(rows // 8, 1)"/>
  <buffer name="few" type="float" shape="angles, ceil_div(rows - gap // 2, gap), columns"/>
  <for var="j" to="dim(few, 1)"><map out="few[:, j]">absorption[:, gap // 2 + j * gap]</map></for>
  <if test="centre >= 0">
    <map out="axis">centre</map>
    <else>
      <map out="miss">abs(turned - 180)</map>
      <reduce op="argmin" in="miss" out="across"/>
      <reduce op="min" in="miss" out="least_miss"/>
      <assert test="least_miss &lt;= max(5, 1.5 * 180 / angles)">no projection is opposite the first: give the param centre</assert>
      <map out="opposite" index="z, x" shape="dim(few, 1), columns">few[across, z, x]</map>
      <use graph="find-centre">
        <arg name="first" in="few[0]"/> <arg name="opposite" in="opposite"/> <arg name="centre" out="axis"/>
      </use>
    </else>
  </if>
  <use name="trial" graph="fbp">
    <arg name="in" in="few"/> <arg name="theta" in="theta"/> <arg name="centre" value="axis"/> <arg name="out" out="trial"/>
  </use>
  <reduce op="percentile" q="clip, 100 - clip" in="trial" out="limits"/>

  <use graph="fbp">
    <arg name="in" in="absorption"/> <arg name="theta" in="theta"/> <arg name="centre" value="axis"/> <arg name="out" out="slices"/>
  </use>
  <map out="volume">65535 * (slices - limits[0]) / (limits[1] - limits[0])</map>
</graph>
