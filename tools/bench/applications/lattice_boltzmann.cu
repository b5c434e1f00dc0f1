/* Streaming and collision in one pass a step. */
#define EY(q) ((q == 2 || q == 5 || q == 6) - (q == 4 || q == 7 || q == 8))
#define EX(q) ((q == 1 || q == 5 || q == 8) - (q == 3 || q == 6 || q == 7))
#define NINE(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8)
#define GATHER(q) \
    float s##q = WRAPPED(f[q], y - EY(q), x - EX(q)); \
    rho += s##q, my += EY(q) * s##q, mx += EX(q) * s##q;
#define COLLIDE(q) \
    eu = 3 * (EY(q) * uy + EX(q) * ux); \
    g[q][y][x] = s##q + 0.8f * ((q == 0 ? 4 / 9.f : q < 5 ? 1 / 9.f : 1 / 36.f) * rho * (rest + eu + 0.5f * eu * eu) - s##q);

RUN(float a[9][H][W], float o[9][H][W])
{
    SCRATCH(float, t, 9, [H][W]);
    for (int s = 0; s < 20; s++) {
        float(*f)[H][W] = NOW(s, 20, a, o, t), (*g)[H][W] = NEXT(s, 20, o, t);
        STENCIL(y, H, x, W, 1, {
            float rho = 0, my = 0, mx = 0, eu;
            NINE(GATHER)
            float uy = my / rho, ux = mx / rho, rest = 1 - 1.5f * (ux * ux + uy * uy);
            NINE(COLLIDE)
        });
    }
}
