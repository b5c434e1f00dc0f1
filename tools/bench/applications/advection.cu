/* A pass a step, in which each cell works out the fluxes through its four sides. */
#define Q(j, i) WRAPPED(q[z], y + (j), x + (i))

FUNCTION float flux(float wind, float far_behind, float behind, float ahead, float far_ahead)
{
    return (wind * (7 * (ahead + behind) - (far_ahead + far_behind)) + fabsf(wind) * (far_ahead - far_behind - 3 * (ahead - behind))) * (1 / 12.f);
}

RUN(float a[D][H][W], float u[D][H][W], float v[D][H][W], float o[D][H][W])
{
    SCRATCH(float, t, D, [H][W]);
    for (int s = 0; s < 6; s++) {
        float(*q)[H][W] = NOW(s, 6, a, o, t), (*q2)[H][W] = NEXT(s, 6, o, t);
        STENCIL(row, D * H, x, W, 2, {
            int z = row / H, y = row % H;
            float here = q[z][y][x];
            float across = flux(WRAPPED(u[z], y, x + 1), Q(0, -1), here, Q(0, 1), Q(0, 2)) - flux(u[z][y][x], Q(0, -2), Q(0, -1), here, Q(0, 1));
            float down = flux(WRAPPED(v[z], y + 1, x), Q(-1, 0), here, Q(1, 0), Q(2, 0)) - flux(v[z][y][x], Q(-2, 0), Q(-1, 0), here, Q(1, 0));
            q2[z][y][x] = here - 0.2f * (across + down) + 0.05f * (q[min(z + 1, D - 1)][y][x] - here);
        });
    }
}
