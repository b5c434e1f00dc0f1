/* A pass a step, with the fluxes worked out where they are needed. */
#define UU(unused, y, x) (WRAPPED(u, y, x) * WRAPPED(u, y, x) / WRAPPED(d, y, x) + 4.9f * WRAPPED(d, y, x) * WRAPPED(d, y, x))
#define VV(unused, y, x) (WRAPPED(v, y, x) * WRAPPED(v, y, x) / WRAPPED(d, y, x) + 4.9f * WRAPPED(d, y, x) * WRAPPED(d, y, x))
#define UV(unused, y, x) (WRAPPED(u, y, x) * WRAPPED(v, y, x) / WRAPPED(d, y, x))
#define MOVED(a, ACROSS, DOWN) \
    (AROUND(WRAPPED, a) / 4 - 0.05f * (ACROSS(u, y, x + 1) - ACROSS(u, y, x - 1) + DOWN(v, y + 1, x) - DOWN(v, y - 1, x)))

RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, t, 5, [H][W]);
    EACH(y, H, x, W, t[1][y][x] = t[3][y][x] = 0);
    for (int s = 0; s < 20; s++) {
        float(*d)[W] = NOW(s, 20, a, o, t[0]), (*d2)[W] = NEXT(s, 20, o, t[0]);
        float(*u)[W] = t[1 + s % 2], (*u2)[W] = t[2 - s % 2], (*v)[W] = t[3 + s % 2], (*v2)[W] = t[4 - s % 2];
        STENCIL(y, H, x, W, 1, {
            float depth = MOVED(d, WRAPPED, WRAPPED), across = MOVED(u, UU, UV), down = MOVED(v, UV, VV);
            d2[y][x] = depth, u2[y][x] = across, v2[y][x] = down;
        });
    }
}
