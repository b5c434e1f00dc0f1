<!-- Calibrates frames of the sky, aligns them with the first, and averages them without outliers.
     cldag run astronomy 'frames=lights/*.fits' dark=dark.fits flat=flat.fits stacked=stacked.fits shifts=shifts.csv -->
<graph name="astronomy">
  <param name="window" type="int" default="512"/>  <!-- the side of the central square that aligns the frames -->
  <param name="drift" type="int" default="32"/>    <!-- in pixels: a frame that has moved further is left out -->
  <param name="sigma" type="float" default="3"/>   <!-- the deviations beyond which a value is an outlier -->
  <param name="steps" type="int" default="5"/>     <!-- of clipping -->
  <input name="frames" shape="count, height, width"/>
  <input name="dark" type="float"/>                <!-- exposed as long as a frame; or a number -->
  <input name="flat" type="float"/>                <!-- with its own dark taken away, on any scale; or 1 -->
  <output name="stacked" like="frames"/>
  <output name="shifts"/>                          <!-- for each frame, how far it was moved along y and x -->

  <reduce op="mean" in="flat" skipnan="yes" out="usual"/>
  <map out="gain">where(flat > 0, usual / flat, nan)</map>
  <map out="calibrated">(frames - dark) * gain</map>

  <!-- A median filter keeps cosmic rays and dead pixels from passing for stars. -->
  <let name="top" value="max(height - window, 0) // 2"/>
  <let name="left" value="max(width - window, 0) // 2"/>
  <map out="middle">v = calibrated[:, top:min(top + window, height), left:min(left + window, width)]; where(isfinite(v), v, 0)</map>
  <median in="middle" size="1, 3, 3" out="stars"/>
  <use graph="register">
    <arg name="in" in="stars"/> <arg name="reference" in="stars[0]"/> <arg name="whiten" value="0"/>
    <arg name="shift" out="shifts"/>
  </use>

  <use graph="shift">
    <arg name="in" in="calibrated"/> <arg name="shift" in="shifts"/> <arg name="fill" value="nan"/>
    <arg name="reach" value="drift"/> <arg name="out" out="aligned"/>
  </use>
  <use graph="sigma-clip">
    <arg name="in" in="aligned"/> <arg name="sigma" value="sigma"/> <arg name="steps" value="steps"/> <arg name="out" out="stacked"/>
  </use>
</graph>
