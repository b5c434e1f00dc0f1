/* The patches of each pixel, tap by tap. */
RUN(float a[H][W], float o[H][W])
{
    STENCIL(y, H, x, W, 3, {
        float weights = 0, total = 0;
        TAPS(j, -2, 3) TAPS(i, -2, 3) {
            float apart = 0;
            TAPS(v, -1, 2) TAPS(u, -1, 2) {
                float d = CLAMPED(a, y + j + v, x + i + u) - CLAMPED(a, y + v, x + u);
                apart += d * d;
            }
            float k = expf(-2 * apart);
            weights += k, total += k * CLAMPED(a, y + j, x + i);
        }
        o[y][x] = total / weights;
    });
}
