<!-- A spiral of the Mandelbrot set, lit from one side. It needs no input:
     cldag run demo.xml picture=spiral.png -->
<graph name="demo">
  <param name="w" type="int" default="960"/>
  <param name="h" type="int" default="w * 9 // 16"/>
  <output name="picture" type="uchar" shape="h, w, 3"/>

  <!-- Two samples a pixel each way. Four launches of a plain kernel fill bands of one buffer, side by side. -->
  <buffer name="steps" type="float" shape="2 * h, 2 * w"/>
  <for var="band" to="4">
    <let name="top" value="2 * h * band // 4"/>
    <let name="bottom" value="2 * h * (band + 1) // 4"/>
    <kernel name="escape{band}" global="2 * w, bottom - top">
      <source><![CDATA[
        kernel void escape(global float *steps, float2 corner, float pitch)
        {
            int x = get_global_id(0), y = get_global_id(1), n = 0;
            float2 c = corner + pitch * (float2)(x, y), z = 0;
            for (; n < 450 && z.x * z.x + z.y * z.y < 1e4f; n++)
                z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
            steps[y * get_global_size(0) + x] = n - log2(log2(fmax(dot(z, z), 1e4f)));
        }
      ]]></source>
      <arg name="steps" out="steps[top:bottom]" clear="no"/>
      <arg name="corner" value="-0.7453 - w * pitch, 0.1127 + (top - h) * pitch"/>
      <arg name="pitch" value="pitch"/>
    </kernel>
  </for>
  <let name="pitch" value="0.0115 / (2 * w)"/>

  <map name="height" out="height">log(max(steps, 1))</map>
  <map name="light" out="light" index="y, x">
    slope = w * (height[y+1, x+1] - height[y-1, x-1]) / 40;
    0.85 + 0.45 * slope / sqrt(1 + slope * slope)
  </map>

  <const name="palette" type="float" shape="8, 3">
      4   8  40    10  45 120    30 130 200   200 235 245
    255 200  70   220  90  20    90  15  50     8   4  20
  </const>
  <map name="paint" out="painted" index="y, x, c" shape="2 * h, 2 * w, 3">
    light[y, x] * sample(palette, (height[y, x] - 3.55) * 2.7, c)
  </map>
  <resize name="smooth" in="painted" out="picture"/>
</graph>
