<!-- Makes frames for the astronomy job: drifting stars, with vignetting, noise and cosmic rays.
     cldag run sample-sky 'frames=lights/{index:03}.fits' dark=dark.fits flat=flat.fits drifts=drifts.csv -->
<graph name="sample-sky">
  <param name="count" type="int" default="24"/>
  <param name="side" type="int" default="192"/>
  <output name="frames" type="ushort"/>
  <output name="dark"/>
  <output name="flat"/>
  <output name="drifts"/>

  <map out="drifts" index="f, j" shape="count, 2">where(j == 0, 9 * f / count, 4 * sin(f))</map>
  <random out="current" seed="1" shape="side, side"/>
  <map out="dark">300 + 40 * current + 2000 * (current > 0.999)</map>
  <map out="flat" index="y, x" shape="side, side">1 - 0.6 * ((y / side - 0.5) ** 2 + (x / side - 0.5) ** 2)</map>

  <!-- One star in each square of 32 pixels, with its own place and brightness. -->
  <random out="dice" seed="2" shape="side // 32 + 2, side // 32 + 2, 3"/>
  <random out="noise" seed="3" distribution="normal" shape="count, side, side"/>
  <map out="frames" index="f, y, x" shape="count, side, side">
    v = y - drifts[f, 0] + 32; u = x - drifts[f, 1] + 32;
    j = int(v / 32); i = int(u / 32);
    r2 = (v - 32 * j - 6 - 20 * dice[j, i, 0]) ** 2 + (u - 32 * i - 6 - 20 * dice[j, i, 1]) ** 2;
    sky = 500 + 3000 * dice[j, i, 2] ** 5 * exp(-r2 / 6);
    dark[y, x] + flat[y, x] * sky + 25 * noise[f, y, x] + 20000 * (noise[f, y, x] > 3.5)
  </map>
</graph>
