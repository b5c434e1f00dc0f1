/* A pass for the source, one for each pressure step with its boundary, and one for both velocities. */
#define DX(a) ((CLAMPED(a, y, x + 1) - CLAMPED(a, y, x - 1)) / 2)
#define DY(a) ((CLAMPED(a, y + 1, x) - CLAMPED(a, y - 1, x)) / 2)
#define MOVED(a, push) \
    (a[y][x] - (ON_RIM ? 0 : 0.1f) * (u[y][x] * (a[y][x] - CLAMPED(a, y, x - 1)) + v[y][x] * (a[y][x] - CLAMPED(a, y - 1, x)) + \
                                      push - 0.5f * (AROUND(CLAMPED, a) - 4 * a[y][x])))

RUN(float u0[H][W], float v0[H][W], float o[H][W])
{
    SCRATCH(float, t, 6, [H][W]);
    float(*b)[W] = t[3], (*p)[W] = t[4];
    EACH(y, H, x, W, p[y][x] = 0);
    for (int s = 0; s < 4; s++) {
        float(*u)[W] = NOW(s, 4, u0, o, t[0]), (*u2)[W] = NEXT(s, 4, o, t[0]);
        float(*v)[W] = NOW(s, 4, v0, t[1], t[2]), (*v2)[W] = NEXT(s, 4, t[1], t[2]);
        STENCIL(y, H, x, W, 1, b[y][x] = (DX(u) + DY(v)) / 0.1f - DX(u) * DX(u) - 2 * DY(u) * DX(v) - DY(v) * DY(v));
        for (int k = 0; k < 10; k++) {
            float(*q)[W] = t[4 + k % 2], (*q2)[W] = t[5 - k % 2];
            STENCIL(y, H, x, W, 1, {
                int j = 1 + CLAMP(y - 1, H - 2), i = EDGE ? 1 + CLAMP(x - 1, W - 2) : x;
                q2[y][x] = (y == H - 1 ? 0 : 0.25f) * (q[j][i + 1] + q[j][i - 1] + q[j + 1][i] + q[j - 1][i] - b[j][i]);
            });
        }
        STENCIL(y, H, x, W, 1, {
            float across = MOVED(u, DX(p)), down = MOVED(v, DY(p));
            u2[y][x] = across, v2[y][x] = down;
        });
    }
}
