/* A pass down the columns for all shifts, and one along the rows that chooses. */
RUN(unsigned char a[H][W], unsigned char b[H][W], int o[H][W])
{
    SCRATCH(short, t, H, [16][W]);
    STENCIL(row, H * 16, x, W, 16, {
        int y = row / 16, d = row % 16, cost = 0;
        TAPS(j, -2, 3) cost += abs(a[CLAMP(y + j, H)][x] - CLAMPED(b, y + j, x - d));
        t[y][d][x] = cost;
    });
    STENCIL(y, H, x, W, 2, {
        int least = 1 << 30;
        TAPS(d, 0, 16) {
            short cost = 0;
            TAPS(i, -2, 3) cost += t[y][d][EDGE ? CLAMP(x + i, W) : x + i];
            least = min(least, cost * 16 + d);
        }
        o[y][x] = least & 15;
    });
}
