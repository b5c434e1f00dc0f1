<!-- Mertens' fusion of three exposures: their Laplacian pyramids are blended by pyramids of contrast and good exposure. -->
<graph name="exposure_fusion">
  <input name="a" type="float" shape="3, h, w"/>
  <output name="o"/>
  <const name="bell">0.0625 0.25 0.375 0.25 0.0625</const>
  <map out="contrast" index="k, y, x">abs(a[k, y-1, x] + a[k, y+1, x] + a[k, y, x-1] + a[k, y, x+1] - 4 * a[k, y, x])</map>
  <map out="merit">(contrast + 0.01) * exp(-12.5 * (a - 0.5) ** 2)</map>
  <reduce op="sum" axis="0" in="merit" out="total"/>
  <map out="share{0}">merit / total</map>
  <map out="g{0}">a</map>
  <for var="j" to="4">
    <convolve in="g{j}" weights="bell[None, :, None]" border="clamp" out="g_down"/>
    <convolve in="g_down[:, ::2]" weights="bell[None, None, :]" border="clamp" out="g_across"/>
    <map out="g{j + 1}">g_across[:, :, ::2]</map>
    <convolve in="share{j}" weights="bell[None, :, None]" border="clamp" out="share_down"/>
    <convolve in="share_down[:, ::2]" weights="bell[None, None, :]" border="clamp" out="share_across"/>
    <map out="share{j + 1}">share_across[:, :, ::2]</map>
    <map out="detail" index="k, y, x">g{j}[k, y, x] - sample(g{j + 1}, k, y / 2, x / 2)</map>
    <map out="weighted">share{j} * detail</map>
    <reduce op="sum" axis="0" in="weighted" out="blend"/>
    <map out="fused{j}" index="y, x">blend[y, x] + sample(fused{j + 1}, y / 2, x / 2)</map>
  </for>
  <map out="coarsest">share4 * g4</map>
  <reduce op="sum" axis="0" in="coarsest" out="fused{4}"/>
  <map out="o">fused0</map>
</graph>
