/* Two passes a step: the potential, and then the concentration in place. */
RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, mu, H, [W]);
    for (int s = 0; s < 20; s++) {
        float(*c)[W] = s ? o : a;
        STENCIL(y, H, x, W, 1, {
            float here = c[y][x];
            mu[y][x] = here * here * here - here - 0.5f * (AROUND(CLAMPED, c) - 4 * here);
        });
        STENCIL(y, H, x, W, 1, o[y][x] = c[y][x] + 0.02f * (AROUND(CLAMPED, mu) - 4 * mu[y][x]));
    }
}
