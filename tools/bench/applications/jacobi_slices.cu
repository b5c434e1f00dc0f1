/* Diffusion with a kept rim, a pass a step. */
RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, t, H, [W]);
    for (int s = 0; s < 40; s++) {
        float(*u)[W] = NOW(s, 40, a, o, t), (*v)[W] = NEXT(s, 40, o, t);
        STENCIL(y, H, x, W, 1,
                v[y][x] = ON_RIM ? u[y][x] : 0.25f * (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1]));
    }
}
