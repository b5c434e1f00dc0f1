/* A pass a step, which works the gradients out again rather than read three more arrays. */
RUN(float a[H][W], float b[H][W], float o[H][W])
{
    SCRATCH(float, t, 3, [H][W]);
    EACH(y, H, x, W, o[y][x] = t[1][y][x] = 0);
    for (int s = 0; s < 20; s++) {
        float(*u)[W] = s % 2 ? t[0] : o, (*u2)[W] = s % 2 ? o : t[0], (*v)[W] = t[1 + s % 2], (*v2)[W] = t[2 - s % 2];
        STENCIL(y, H, x, W, 1, {
            float gx = (CLAMPED(a, y, x + 1) - CLAMPED(a, y, x - 1)) / 2, gy = (CLAMPED(a, y + 1, x) - CLAMPED(a, y - 1, x)) / 2;
            float um = AROUND(CLAMPED, u) / 4, vm = AROUND(CLAMPED, v) / 4;
            float miss = (gx * um + gy * vm + b[y][x] - a[y][x]) / (0.1f + gx * gx + gy * gy);
            u2[y][x] = um - gx * miss, v2[y][x] = vm - gy * miss;
        });
    }
}
