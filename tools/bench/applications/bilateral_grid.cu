/* Each cell gathers its own pixels. Then a pass for each axis of the blur, and one to read back. A cell has 9 pairs. */
enum { ROWS = H / 8, CELLS = W / 8, WIDE = 18 * CELLS };
#define BELL(k) ((k) == 0 ? 6 : (k) * (k) == 1 ? 4 : 1)
#define BLUR(to, inside, value) \
    float total = 0; \
    TAPS(k, -2, 3) total += (float)(inside) * BELL(k) * (value); \
    to[y][x] = total

FUNCTION float between(float a, float b, float share)
{
    return a + share * (b - a);
}

RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, grid, ROWS, [WIDE]);
    SCRATCH(float, soft, ROWS, [WIDE]);
    ITEMS(cell, ROWS * CELLS, {
        int y = cell / CELLS, x = cell % CELLS;
        float bins[18] = {0};
        for (int j = 0; j < 8; j++)
            for (int i = 0; i < 8; i++) {
                float value = a[8 * y + j][8 * x + i];
                int k = (int)(8 * value + 0.5f);
                bins[2 * k] += value, bins[2 * k + 1] += 1;
            }
        TAPS(k, 0, 18) grid[y][18 * x + k] = bins[k];
    });
    STENCIL(y, ROWS, x, WIDE, 4, BLUR(soft, (unsigned)(x % 18 + 2 * k) < 18, grid[y][EDGE ? CLAMP(x + 2 * k, WIDE) : x + 2 * k]));
    STENCIL(y, ROWS, x, WIDE, 36, BLUR(grid, !EDGE | ((unsigned)(x + 18 * k) < WIDE), soft[y][EDGE ? CLAMP(x + 18 * k, WIDE) : x + 18 * k]));
    EACH(y, ROWS, x, WIDE, BLUR(soft, (unsigned)(y + k) < ROWS, grid[CLAMP(y + k, ROWS)][x]));
    EACH(y, H, x, W, {
        int j = (y - 4) >> 3, i = (x - 4) >> 3, k = min((int)(8 * a[y][x]), 7);
        float down = (y - 3.5f) / 8 - j, across = (x - 3.5f) / 8 - i, up = 8 * a[y][x] - k;
        const float *top = soft[max(j, 0)], *bottom = soft[min(j + 1, ROWS - 1)];
        int left = 18 * max(i, 0) + 2 * k, right = 18 * min(i + 1, CELLS - 1) + 2 * k;
#define LEVEL(c) between(between(top[left + c], top[right + c], across), between(bottom[left + c], bottom[right + c], across), down)
        o[y][x] = between(LEVEL(0), LEVEL(2), up) / between(LEVEL(1), LEVEL(3), up);
    });
}
