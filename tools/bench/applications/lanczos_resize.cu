/* A table of weights, which repeats after five pixels, and a pass for each axis. A CPU finishes a row while it is in the cache. */
enum { TALL = 5 * H / 8, WIDE = 5 * W / 8 };
#define FIRST(i) ((16 * (i) + 5) / 10 - 4)
#define DOWN(to) \
    float total = 0; \
    TAPS(k, 0, 10) total += weights[y % 5][k] * a[CLAMP(FIRST(y) + k, H)][x]; \
    to = total
#define BYTE(value) CLAMP((int)((value) + 0.5f), 256)

RUN(unsigned char a[H][4 * W], unsigned char o[TALL][4 * WIDE])
{
    SCRATCH(float, weights, 5, [10]);
    ITEMS(i, 5, {
        float total = 0;
        for (int k = 0; k < 10; k++) {
            float apart = (10 * (FIRST(i) + k) - 16 * i - 3) / 16.f, angle = 3.14159265f * apart;
            total += weights[i][k] = fabsf(apart) < 3 ? sinf(angle) * sinf(angle / 3) / (apart * apart) : 0;
        }
        for (int k = 0; k < 10; k++)
            weights[i][k] /= total;
    });
#ifdef __CUDACC__
    SCRATCH(float, squat, TALL, [4 * W]);
    EACH(y, TALL, x, 4 * W, DOWN(squat[y][x]));
    EACH(y, TALL, x, 4 * WIDE, {
        float total = 0;
        TAPS(k, 0, 10) total += weights[x / 4 % 5][k] * squat[y][4 * CLAMP(FIRST(x / 4) + k, W) + x % 4];
        o[y][x] = BYTE(total);
    });
#else
    ITEMS(y, TALL, {
        float padded[4 * (W + 8)], *row = padded + 16, narrow[4 * WIDE];
        ALONG(x, 4 * W) {
            DOWN(row[x]);
        }
        for (int x = 0; x < 16; x++)
            padded[x] = row[x % 4], row[4 * W + x] = row[4 * W - 4 + x % 4];
        for (int group = 0; group < W / 8; group++)
            TAPS(i, 0, 5) _Pragma("omp simd") for (int c = 0; c < 4; c++) {
                float total = 0;
                TAPS(k, 0, 10) total += weights[i][k] * row[4 * (8 * group + FIRST(i) + k) + c];
                narrow[4 * (5 * group + i) + c] = total;
            }
        ALONG(x, 4 * WIDE) o[y][x] = BYTE(narrow[x]);
    });
#endif
}
