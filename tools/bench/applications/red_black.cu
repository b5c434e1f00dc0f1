/* A pass for each colour. It visits every element and keeps the other colour's, so that it is vector code. */
RUN(float a[H][W], float f[H][W], float o[H][W])
{
    SCRATCH(float, t, H, [W]);
    for (int s = 0; s < 24; s++) {
        float(*u)[W] = NOW(s, 24, a, o, t), (*v)[W] = NEXT(s, 24, o, t);
        STENCIL(y, H, x, W, 1, {
            float rate = (ON_RIM ? 0 : 1.5f) * ((y + x + s + 1) & 1);
            v[y][x] = u[y][x] + rate * (0.25f * (AROUND(CLAMPED, u) - f[y][x]) - u[y][x]);
        });
    }
}
