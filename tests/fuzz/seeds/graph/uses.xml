<graph><input name="a"/><output name="o" type="uchar"/><const name="c" type="float" shape="2">1 2.5</const>
<use graph="pad"><arg name="in" in="a[1:]"/><arg name="border" value="wrap"/><arg name="out" out="v0"/></use>
<for var="i" to="2"><output name="v{i + 1}"/><map out="v{i + 1}" index="y, ...">v{i}[y + 1, ...]</map></for>
<use graph="threshold"><arg name="in" in="v2"/><arg name="level" value="c[1]"/><arg name="out" out="o"/></use></graph>
