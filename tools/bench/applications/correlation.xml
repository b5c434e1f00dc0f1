<!-- Pearson's correlation between every two columns of a table. -->
<graph name="correlation">
  <input name="a" type="float" shape="n, m"/>
  <output name="o"/>
  <reduce op="mean" axis="0" in="a" out="centre"/>
  <reduce op="std" axis="0" in="a" out="spread"/>
  <map out="z">(a - centre) / spread</map>
  <use graph="transpose"><arg name="in" in="z"/> <arg name="out" out="turned"/></use>
  <matmul a="turned" b="z" out="products"/>
  <map out="o">products / n</map>
</graph>
