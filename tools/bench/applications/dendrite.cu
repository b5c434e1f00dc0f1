/* A pass a step for the fluxes, and one for both fields. */
#ifdef __CUDACC__
#define SINE sinf
#else
#define SINE(angle) cosf((angle) - 1.57079633f) /* gcc joins a sine and a cosine into a call that it cannot vectorise */
#endif

RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, other, H, [W]);
    SCRATCH(float, heats, 2, [H][W]);
    SCRATCH(float, fx, H, [W]);
    SCRATCH(float, fy, H, [W]);
    EACH(y, H, x, W, heats[0][y][x] = 0);
    for (int s = 0; s < 6; s++) {
        float(*p)[W] = NOW(s, 6, a, o, other), (*p2)[W] = NEXT(s, 6, o, other);
        float(*heat)[W] = heats[s % 2], (*heat2)[W] = heats[1 - s % 2];
        STENCIL(y, H, x, W, 1, {
            float px = WRAPPED(p, y, x + 1) - p[y][x], py = WRAPPED(p, y + 1, x) - p[y][x], angle = 6 * atan2f(py, px);
            float width = 1 + 0.02f * cosf(angle), twist = -0.12f * SINE(angle);
            fx[y][x] = width * (width * px - twist * py), fy[y][x] = width * (width * py + twist * px);
        });
        STENCIL(y, H, x, W, 1, {
            float own = p[y][x], warm = heat[y][x], drive = 0.28647890f * atanf(10 * (1 - warm));
            float spread = fx[y][x] - WRAPPED(fx, y, x - 1) + fy[y][x] - WRAPPED(fy, y - 1, x);
            float growth = spread * (1.f / 27) + own * (1 - own) * (own - 0.5f + drive) * (1.f / 3);
            heat2[y][x] = warm + (AROUND(WRAPPED, heat) - 4 * warm) * (1.f / 9) + 1.6f * growth, p2[y][x] = own + growth;
        });
    }
}
