/* Only the elements that are kept are worked out. */
RUN(float a[H][W], float o[(H + 1) / 2][(W + 1) / 2])
{
    STENCIL(y, (H + 1) / 2, x, (W + 1) / 2, 1, {
        float total = 0;
        TAPS(j, -1, 2) TAPS(i, -1, 2) total += CLAMPED(a, 2 * y + j, 2 * x + i);
        o[y][x] = total / 9;
    });
}
