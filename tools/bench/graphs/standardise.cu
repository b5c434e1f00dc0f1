/* For CPUs only: a pass for the means, one for the variances and one for the result. */
RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, t, 2, [W]);
    COLUMNS(W) {
        ACROSS(x) t[0][x] = t[1][x] = 0;
        for (int y = 0; y < H; y++)
            ACROSS(x) t[0][x] += a[y][x] / H;
        for (int y = 0; y < H; y++)
            ACROSS(x) t[1][x] += (a[y][x] - t[0][x]) * (a[y][x] - t[0][x]) / H;
        ACROSS(x) t[1][x] = 1 / sqrtf(t[1][x]);
    }
    EACH(y, H, x, W, o[y][x] = (a[y][x] - t[0][x]) * t[1][x]);
}
