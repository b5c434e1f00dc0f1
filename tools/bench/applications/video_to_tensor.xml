<!-- Eight frames of NV12 video are made ready for a network: to RGB by BT.709, shrunk to two thirds, standardised, and split into planes. -->
<graph name="video_to_tensor">
  <input name="luma" type="uchar" shape="8, h, w"/>
  <input name="chroma" type="uchar" shape="8, h // 2, w // 2, 2"/>
  <output name="o"/>
  <const name="from_blue" type="float">0 -0.213 2.112</const>
  <const name="from_red" type="float">1.793 -0.533 0</const>
  <const name="mean" type="float">0.485 0.456 0.406</const>
  <const name="spread" type="float">0.229 0.224 0.225</const>
  <map out="tint" index="f, y, x, c" shape="8, h, w, 2">chroma[f, y // 2, x // 2, c] - 128</map>
  <map out="rgb">clamp(1.164 * (luma[..., None] - 16) + from_blue * tint[..., :1] + from_red * tint[..., 1:], 0, 255)</map>
  <resize in="rgb" shape="8, 2 * h // 3, 2 * w // 3" out="small"/>
  <map out="standard">(small / 255 - mean) / spread</map>
  <use graph="transpose"><arg name="in" in="standard"/> <arg name="order" value="0, 3, 1, 2"/> <arg name="out" out="o"/></use>
</graph>
