/* A pass a layer, on planes with a rim of zeros. A thread keeps the sums of one pixel's filters, and a core those of 16 pixels. */
#ifdef __CUDACC__
#define LANES 1
#define PIXELS(...) EACH(y, H, left, W, __VA_ARGS__)
#define EVERY(b) TAPS(b, 0, 1)
#else
#define LANES (W < 16 ? W : 16)
#define PIXELS(...) \
    ITEMS(y, H, for (int part = 0; part < W; part += LANES) { \
        int left = min(part, W - LANES); \
        __VA_ARGS__; \
    })
#define EVERY(b) _Pragma("omp simd") for (int b = 0; b < LANES; b++)
#endif

/* The sums of `count` filters, whose weights may name f, c, j and i. */
#define FILTER(count, planes, channels, size, weight) \
    float sums[count][LANES] = {0}; \
    for (int c = 0; c < channels; c++) \
        for (int j = 0; j < size; j++) \
            EVERY(b) TAPS(i, 0, size) TAPS(f, 0, count) sums[f][b] += weight * planes[c][y + j][left + b + i]

RUN(float a[H][W], float first[16][5][5], float second[8][16][3][3], float third[4][8][3][3], float o[2 * H][2 * W])
{
    SCRATCH(float, padded, 1, [H + 4][W + 4]);
    SCRATCH(float, wide, 16, [H + 2][W + 2]);
    SCRATCH(float, narrow, 8, [H + 2][W + 2]);
    static int cleared;
    if (!cleared++) {
        EACH(y, H + 4, x, W + 4, padded[0][y][x] = 0);
        EACH(y, H + 2, x, W + 2, TAPS(f, 0, 16) wide[f][y][x] = narrow[f / 2][y][x] = 0);
    }
    EACH(y, H, x, W, padded[0][y + 2][x + 2] = a[y][x]);
    PIXELS(for (int from = 0; from < 16; from += 8) {
        FILTER(8, padded, 1, 5, first[from + f][j][i]);
        TAPS(f, 0, 8) EVERY(b) wide[from + f][y + 1][left + b + 1] = fmaxf(sums[f][b], 0);
    });
    PIXELS({
        FILTER(8, wide, 16, 3, second[f][c][j][i]);
        TAPS(f, 0, 8) EVERY(b) narrow[f][y + 1][left + b + 1] = fmaxf(sums[f][b], 0);
    });
    PIXELS({
        FILTER(4, narrow, 8, 3, third[f][c][j][i]);
        EVERY(b) TAPS(f, 0, 4) o[2 * y + f / 2][2 * (left + b) + f % 2] = sums[f][b];
    });
}
