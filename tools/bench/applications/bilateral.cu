/* The window of each pixel, tap by tap. */
RUN(float a[H][W], float o[H][W])
{
    STENCIL(y, H, x, W, 4, {
        float weights = 0, total = 0;
        TAPS(j, -4, 5) TAPS(i, -4, 5) {
            float v = CLAMPED(a, y + j, x + i), d = v - a[y][x], k = expf((j * j + i * i) / -18.f - 50 * d * d);
            weights += k, total += k * v;
        }
        o[y][x] = total / weights;
    });
}
