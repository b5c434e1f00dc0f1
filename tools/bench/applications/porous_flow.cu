/* Two passes a step, each with its sum. Only the scaled residual is kept. */
#define AT(a, dz, dy, dx) a[CLAMP(row / H + (dz), D) * H + CLAMP(row % H + (dy), H)][EDGE ? CLAMP(x + (dx), W) : x + (dx)]
#define HARMONIC(other) (2 * k[row][x] * other / (k[row][x] + other))
#define DIAGONAL (0.1f + kz[row][x] + AT(kz, -1, 0, 0) + ky[row][x] + AT(ky, 0, -1, 0) + kx[row][x] + AT(kx, 0, 0, -1))

RUN(float sources[D * H][W], float k[D * H][W], float o[D * H][W])
{
    SCRATCH(float, kz, D * H, [W]);
    SCRATCH(float, ky, D * H, [W]);
    SCRATCH(float, kx, D * H, [W]);
    SCRATCH(float, diagonal, D * H, [W]);
    SCRATCH(float, p, D * H, [W]);
    SCRATCH(float, product, D * H, [W]);
    SCRATCH(double, gain, 9, );
    SCRATCH(double, cost, 8, );
    STENCIL(row, D * H, x, W, 1, {
        kz[row][x] = HARMONIC(AT(k, 1, 0, 0)), ky[row][x] = HARMONIC(AT(k, 0, 1, 0)), kx[row][x] = HARMONIC(AT(k, 0, 0, 1));
    });
    SUM(gain, row, D * H, x, W, 1, {
        float own = diagonal[row][x] = DIAGONAL;
        sum += sources[row][x] * (p[row][x] = sources[row][x] / own), o[row][x] = 0;
    });
    for (int s = 0; s < 8; s++) {
        SUM(cost + s, row, D * H, x, W, 1, {
            float value = DIAGONAL * p[row][x] - kz[row][x] * AT(p, 1, 0, 0) - AT(kz, -1, 0, 0) * AT(p, -1, 0, 0)
                - ky[row][x] * AT(p, 0, 1, 0) - AT(ky, 0, -1, 0) * AT(p, 0, -1, 0) - kx[row][x] * AT(p, 0, 0, 1) - AT(kx, 0, 0, -1) * AT(p, 0, 0, -1);
            sum += p[row][x] * value, product[row][x] = value;
        });
        SUM(gain + s + 1, row, D * H, x, W, 0, {
            float rate = (float)gain[s] / (float)cost[s], r = p[row][x] * diagonal[row][x] - rate * product[row][x];
            o[row][x] += rate * p[row][x];
            sum += r * (p[row][x] = r / diagonal[row][x]);
        });
    }
}
