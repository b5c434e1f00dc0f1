<!-- Makes a scan for the tomography job: balls in a cylinder, with noise, hot pixels, stripes and an axis off the middle.
     cldag run sample-scan projections=scan.h5:/exchange/data flats=scan.h5:/exchange/data_white
         darks=scan.h5:/exchange/data_dark theta=scan.h5:/exchange/theta -->
<graph name="sample-scan">
  <param name="columns" type="int" default="192"/>
  <param name="rows" type="int" default="48"/>
  <param name="angles" type="int" default="columns + 1"/>
  <param name="centre" type="float" default="columns / 2 + 3.25"/>
  <output name="projections" type="ushort"/>
  <output name="flats" type="ushort"/>
  <output name="darks" type="ushort"/>
  <output name="theta"/>

  <!-- x, y and the radius as shares of the width, z as a share of the height, and the density. -->
  <const name="bodies" type="float" shape="6, 5">
     0     0     0.5  0.42  1     -0.15 -0.12 0.5  0.12  1    0.18 0.1  0.4  0.09 -0.8
     0.05 -0.25  0.6  0.06  1.5   -0.12  0.22 0.55 0.05  2    0.22 -0.1 0.5  0.03  2
  </const>
  <map out="theta" index="a" shape="angles">180 * a / (angles - 1)</map>
  <map out="place" index="a, b" shape="angles, 6">bodies[b, 0] * cospi(theta[a] / 180) - bodies[b, 1] * sinpi(theta[a] / 180)</map>
  <map out="depth" index="a, z, x" shape="angles, rows, columns">
    sum((across = (x - centre) / columns - place[a, b];
         up = (z - bodies[b, 2] * rows) / columns * (b > 0);
         2 * bodies[b, 4] * sqrt(max(bodies[b, 3] ** 2 - across ** 2 - up ** 2, 0))) for b in range(6))
  </map>

  <map out="beam" index="z, x" shape="rows, columns">20000 + 4000 * sinpi(x / columns) + 500 * (z % 3)</map>
  <map out="drifted" index="z, x">beam[z, x] * (1 + 0.03 * (x % 29 == 7))</map>
  <random out="noise" seed="1" shape="angles, rows, columns"/>
  <random out="flicker" seed="2" shape="10, rows, columns"/>
  <map out="darks">100 + 20 * flicker[:5]</map>
  <map out="flats">10 + beam + 200 * flicker[5:]</map>
  <map out="projections">10 + drifted * exp(-depth) + 200 * noise + 30000 * (noise > 0.9998)</map>
</graph>
