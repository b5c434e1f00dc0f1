/* Two passes a step, in place. */
RUN(float a[H][W], float hz[H][W])
{
    SCRATCH(float, ex, H, [W]);
    SCRATCH(float, ey, H, [W]);
    EACH(y, H, x, W, hz[y][x] = a[y][x], ex[y][x] = ey[y][x] = 0);
    for (int s = 0; s < 20; s++) {
        STENCIL(y, H, x, W, 1, {
            float down = ey[y][x] - 0.5f * (hz[y][x] - CLAMPED(hz, y - 1, x));
            float across = ex[y][x] - 0.5f * (hz[y][x] - CLAMPED(hz, y, x - 1));
            ey[y][x] = down, ex[y][x] = across;
        });
        EACH(y, H - 1, x, W - 1, hz[y][x] -= 0.7f * (ex[y][x + 1] - ex[y][x] + ey[y + 1][x] - ey[y][x]));
    }
}
