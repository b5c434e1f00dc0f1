/* A pass a step. */
RUN(float a[D][H][W], float slowness[D][H][W], float o[D][H][W])
{
    SCRATCH(float, other, D, [H][W]);
    for (int s = 0; s < 10; s++) {
        float(*t)[H][W] = NOW(s, 10, a, o, other), (*next)[H][W] = NEXT(s, 10, o, other);
        STENCIL(row, D * H, x, W, 1, {
            int z = row / H, y = row % H;
            float tz = fminf(t[max(z - 1, 0)][y][x], t[min(z + 1, D - 1)][y][x]), f = slowness[z][y][x];
            float ty = fminf(CLAMPED(t[z], y - 1, x), CLAMPED(t[z], y + 1, x));
            float tx = fminf(CLAMPED(t[z], y, x - 1), CLAMPED(t[z], y, x + 1));
            float low = fminf(tz, ty), high = fmaxf(tz, ty), first = fminf(low, tx);
            float p = fmaxf(low, fminf(high, tx)) - first, q = fmaxf(high, tx) - first;
            float two = 0.5f * (p + sqrtf(fmaxf(2 * f * f - p * p, 0)));
            float three = (p + q + sqrtf(fmaxf(3 * f * f - p * p - q * q - (p - q) * (p - q), 0))) * (1.f / 3);
            float slanted = q >= two ? two : three;
            next[z][y][x] = fminf(t[z][y][x], first + (p >= f ? f : slanted));
        });
    }
}
