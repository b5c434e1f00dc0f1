/* Three passes a step, for both components: the push, a blur down, and a blur across. */
#define BLUR(READ) \
    (0.39894347f * READ(0) + 0.24197145f * (READ(-1) + READ(1)) + 0.05399113f * (READ(-2) + READ(2)) + \
     0.00443186f * (READ(-3) + READ(3)) + 0.00013383f * (READ(-4) + READ(4)))
#define DOWN(k) CLAMPED(field[c], y + k, x)
#define SIDEWAYS(k) CLAMPED(partly[c], y, x + k)

FUNCTION float between(const float *a, float y, float x)
{
    y = fminf(fmaxf(y, 0), H - 1), x = fminf(fmaxf(x, 0), W - 1);
    int j = min((int)y, H - 2), i = min((int)x, W - 2), at = j * W + i;
    float upper = a[at] + (x - i) * (a[at + 1] - a[at]), lower = a[at + W] + (x - i) * (a[at + W + 1] - a[at + W]);
    return upper + (y - j) * (lower - upper);
}

RUN(float fixed[H][W], float *moving, float o[H][W])
{
    SCRATCH(float, field, 2, [H][W]);
    SCRATCH(float, partly, 2, [H][W]);
    EACH(y, H, x, W, field[0][y][x] = field[1][y][x] = 0);
    for (int s = 0; s < 5; s++) {
        STENCIL(y, H, x, W, 1, {
            float gx = 0.5f * (CLAMPED(fixed, y, x + 1) - CLAMPED(fixed, y, x - 1));
            float gy = 0.5f * (CLAMPED(fixed, y + 1, x) - CLAMPED(fixed, y - 1, x));
            float miss = fixed[y][x] - between(moving, y + field[0][y][x], x + field[1][y][x]);
            float push = miss / (gx * gx + gy * gy + miss * miss + 0.01f);
            field[0][y][x] += push * gy, field[1][y][x] += push * gx;
        });
        EACH(row, 2 * H, x, W, {
            int c = row / H, y = row % H;
            partly[c][y][x] = BLUR(DOWN);
        });
        STENCIL(row, 2 * H, x, W, 4, {
            int c = row / H, y = row % H;
            field[c][y][x] = BLUR(SIDEWAYS);
        });
    }
    EACH(y, H, x, W, o[y][x] = between(moving, y + field[0][y][x], x + field[1][y][x]));
}
