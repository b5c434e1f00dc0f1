<!-- A chain of `depth` kernels that cannot fuse: the goto, which costs nothing, keeps each launched as it is. -->
<graph name="kernel-chain">
  <param name="depth" type="int" default="8"/>
  <input name="v0" type="float" shape="n"/>
  <output name="result"/>

  <for var="i" from="0" to="depth">
    <buffer name="v{i+1}" type="float" shape="n"/>
    <kernel entry="link" global="n">
      <source>
        kernel void link(global const float *a, global float *out)
        {
            goto reverse;
        reverse:
            out[get_global_id(0)] = a[get_global_size(0) - 1 - get_global_id(0)] * 0.99f + 0.5f;
        }
      </source>
      <arg name="a" in="v{i}"/> <arg name="out" out="v{i+1}" clear="no"/>
    </kernel>
  </for>
  <map out="result">v{depth}</map>
</graph>
