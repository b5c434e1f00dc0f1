/* A pass a step. */
RUN(float a[H][W], float b[H][W], float o[H][W])
{
    SCRATCH(float, t, 3, [H][W]);
    for (int s = 0; s < 30; s++) {
        float(*u)[W] = NOW(s, 30, a, o, t[0]), (*u2)[W] = NEXT(s, 30, o, t[0]);
        float(*v)[W] = NOW(s, 30, b, t[1], t[2]), (*v2)[W] = NEXT(s, 30, t[1], t[2]);
        STENCIL(y, H, x, W, 1, {
            float p = u[y][x], q = v[y][x], lu = AROUND(WRAPPED, u) - 4 * p, lv = AROUND(WRAPPED, v) - 4 * q;
            u2[y][x] = p + 0.16f * lu - p * q * q + 0.035f * (1 - p), v2[y][x] = q + 0.08f * lv + p * q * q - 0.1f * q;
        });
    }
}
