<!-- Looks keys up in a binary search tree whose links are indices. A key that is absent gives -1. -->
<graph name="tree-search">
  <struct name="TreeNode">
    <field name="key" type="int"/> <field name="left" type="int"/> <field name="right" type="int"/>
  </struct>
  <param name="root" type="int" default="0"/>
  <input name="tree" type="TreeNode" shape="nodes"/>
  <input name="keys" type="int" shape="n"/>
  <output name="places" type="int" shape="n"/>

  <kernel src="tree_search.cl" global="n">
    <arg name="tree" in="tree"/> <arg name="size" value="nodes"/> <arg name="root" value="root"/>
    <arg name="keys" in="keys"/> <arg name="places" out="places"/>
  </kernel>
</graph>
