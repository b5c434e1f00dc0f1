<!-- Sixteen balls seen from the origin: each ray's nearest hit, a second ray towards the sun for shadows, and Lambert's shading. -->
<graph name="ray_tracer">
  <input name="across" type="float" shape="w"/>
  <input name="down" type="float" shape="h"/>
  <input name="centres" type="float" shape="16, 3"/>
  <input name="radii" type="float" shape="16"/>
  <input name="colours" type="float" shape="16, 3"/>
  <output name="o"/>
  <const name="sun">0.48 -0.64 -0.6</const>
  <const name="sky">0.5 0.7 0.9</const>
  <buffer name="aims" type="float" shape="h, w, 3"/>
  <map out="aims[..., 0]">across</map>
  <map out="aims[..., 1]">down[:, None]</map>
  <map out="aims[..., 2]">1</map>
  <map out="lengths">sqrt(across ** 2 + down[:, None] ** 2 + 1)</map>
  <map out="rays">aims / lengths[..., None]</map>
  <map out="reach" index="y, x, s" shape="h, w, 16">
    along = sum(rays[y, x, c] * centres[s, c] for c in range(3));
    room = along ** 2 - sum(centres[s, c] ** 2 for c in range(3)) + radii[s] ** 2;
    where(room > 0, along - sqrt(max(room, 0)), 100)
  </map>
  <reduce op="min" axis="2" keepdims="yes" in="reach" out="depth"/>
  <reduce op="argmin" axis="2" in="reach" out="ball"/>
  <map out="hits">rays * depth</map>
  <map out="normals" index="y, x, c">(hits[y, x, c] - centres[ball[y, x], c]) / radii[ball[y, x]]</map>
  <map out="blocks" index="y, x, s" shape="h, w, 16">
    along = sum((centres[s, c] - hits[y, x, c]) * sun[c] for c in range(3));
    along > 0 and along ** 2 + radii[s] ** 2 > sum((centres[s, c] - hits[y, x, c]) ** 2 for c in range(3))
  </map>
  <reduce op="any" axis="2" in="blocks" out="shaded"/>
  <matmul a="normals" b="sun" out="facing"/>
  <map out="light">0.1 + where(shaded, 0, max(facing, 0))</map>
  <map out="paint" index="y, x, c" shape="h, w, 3">colours[ball[y, x], c]</map>
  <map out="o">where(depth &lt; 100, paint * light[..., None], sky)</map>
</graph>
