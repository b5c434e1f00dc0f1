<!-- Colour from a camera's RGGB mosaic, which has a rim of one pixel: steps and interleaved writers. -->
<graph name="demosaic">
  <input name="a" type="ushort" shape="h, w"/>
  <output name="o" type="float" shape="h - 2, w - 2, 3"/>
  <map out="own">float(a[1:-1, 1:-1])</map>
  <map out="across">(a[1:-1, :-2] + a[1:-1, 2:]) / 2</map>
  <map out="down">(a[:-2, 1:-1] + a[2:, 1:-1]) / 2</map>
  <map out="plus">(across + down) / 2</map>
  <map out="corners">(a[:-2, :-2] + a[:-2, 2:] + a[2:, :-2] + a[2:, 2:]) / 4</map>
  <map out="o[::2, ::2, 0]">own[::2, ::2]</map>
  <map out="o[::2, ::2, 1]">plus[::2, ::2]</map>
  <map out="o[::2, ::2, 2]">corners[::2, ::2]</map>
  <map out="o[::2, 1::2, 0]">across[::2, 1::2]</map>
  <map out="o[::2, 1::2, 1]">own[::2, 1::2]</map>
  <map out="o[::2, 1::2, 2]">down[::2, 1::2]</map>
  <map out="o[1::2, ::2, 0]">down[1::2, ::2]</map>
  <map out="o[1::2, ::2, 1]">own[1::2, ::2]</map>
  <map out="o[1::2, ::2, 2]">across[1::2, ::2]</map>
  <map out="o[1::2, 1::2, 0]">corners[1::2, 1::2]</map>
  <map out="o[1::2, 1::2, 1]">plus[1::2, 1::2]</map>
  <map out="o[1::2, 1::2, 2]">own[1::2, 1::2]</map>
</graph>
