<?xml version="1.0"?><graph name="k" version="1"><struct name="P"><field name="x" type="int" count="2"/></struct>
<param name="T" type="type" default="P"/><input name="r" type="{T}" ragged="yes"/><output name="o" type="int" shape="4, r.count"/>
<for var="i" from="0" to="4"><let name="j" value="3 - i"/><kernel name="k{i}" global="r.count, 1" local="1, 1">
<source><![CDATA[kernel void k() {}]]></source><define name="N" value="{j}"/><!-- note -->
<arg name="a" in="r.offsets" out="t"/><arg name="b" out="o[j]" view="whole" as="char4"/><arg name="c" value="r[0].x[1], i"/>
<arg name="d" local="2"/><arg name="e" sampler="linear clamp"/></kernel></for></graph>
