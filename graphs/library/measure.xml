<!-- Measures each object of a label image, as skimage.measure.regionprops. Row i of each output is for the label
     i + 1. `volume` (an area in 2-D) and `centre` are in the units of `spacing`, which is one number or one for
     each axis. `in` has the shape of `labels`, and any further axes are channels. A label that nothing has gets
     a volume of 0. -->
<graph name="measure">
  <param name="spacing" list="yes" default="1"/>
  <param name="capacity" type="int" default="65535"/>
  <input name="labels"/>
  <input name="in"/>
  <output name="count"/>
  <output name="volume" rows="count"/>
  <output name="centre" rows="count"/>
  <output name="mean" rows="count"/>
  <output name="least" rows="count"/>
  <output name="most" rows="count"/>
  <let name="axes" value="rank(labels)"/>
  <assert test="size(spacing) == 1 or size(spacing) == axes">spacing takes one number, or one for each axis</assert>

  <reduce op="max" in="labels" out="last"/>
  <assert test="last &lt;= capacity">there are more objects than there is room for: raise the param capacity</assert>
  <map out="count">int(clamp(last, 0, capacity))</map>
  <map out="row">int(labels) - 1</map>
  <const name="one" shape="">1</const>
  <scatter in="one" at="row" shape="capacity" out="elements"/>

  <buffer name="middle" type="float" shape="capacity, axes"/>
  <let name="cell0" value="1.0"/>
  <for var="axis" to="axes">
    <let name="step" value="spacing[axis % size(spacing)]"/>
    <let name="cell{axis + 1}" value="cell{axis} * step"/>
    <map out="place" index="i{j} for j in range(axes)" shape="dim(labels, j) for j in range(axes)">i{axis}</map>
    <scatter in="place" at="row" shape="capacity" out="places"/>
    <map out="middle[:, axis]">places / elements * step</map>
  </for>
  <map out="volume">elements * cell{axes}</map>
  <map out="centre">middle</map>

  <scatter in="in" at="row" shape="capacity" out="total"/>
  <map out="mean" index="i, ...">total[i, ...] / elements[i]</map>
  <scatter op="min" in="in" at="row" shape="capacity" out="least"/>
  <scatter op="max" in="in" at="row" shape="capacity" out="most"/>
</graph>
