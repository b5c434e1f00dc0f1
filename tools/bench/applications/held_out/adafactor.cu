/* A pass for the moments (two on a GPU), one each for the sizes of the update and the weights, and one for the step. */
RUN(float a[H][W], float gradient[H][W], float *old_rows, float *old_columns, float o[H][W])
{
    SCRATCH(float, by_row, H, );
    SCRATCH(float, by_column, W, );
    SCRATCH(double, totals, 2, );
    SCRATCH(float, rate, 1, );
    LINE(x, W, by_column[x] = 0);
#ifdef __CUDACC__
    BY_ROW(y, H, {
        float total = 0;
        ALONG(x, W) total += gradient[y][x] * gradient[y][x];
        total = TOTAL(total);
        ALONG(once, 1) by_row[y] = total;
    });
    EACH(part, (H + 63) / 64, x, W, {
        float total = 0;
        for (int y = 64 * part; y < min(64 * part + 64, H); y++)
            total += gradient[y][x] * gradient[y][x];
        atomicAdd(by_column + x, total);
    });
#else
#pragma omp parallel for reduction(+ : by_column[:W])
    for (int y = 0; y < H; y++) {
        float total = 0;
        ALONG(x, W) total += gradient[y][x] * gradient[y][x], by_column[x] += gradient[y][x] * gradient[y][x];
        by_row[y] = total;
    }
#endif
    LINE(x, W, by_column[x] = rsqrtf(0.8f * old_columns[x] + 0.2f / H * by_column[x]));
    BY_ROW(only, 1, {
        float total = 0;
        ALONG(y, H) total += by_row[y] = 0.8f * old_rows[y] + 0.2f / W * by_row[y];
        float level = TOTAL(total) / H;
        ALONG(y, H) by_row[y] = rsqrtf(by_row[y] / level);
    });
    SUM(totals, y, H, x, W, 0, {
        float update = gradient[y][x] * by_row[y] * by_column[x];
        sum += update * update;
    });
    SUM(totals + 1, y, H, x, W, 0, sum += a[y][x] * a[y][x]);
    LINE(only, 1, *rate = 0.1f * fmaxf(sqrtf(totals[1] / H / W), 0.001f) / fmaxf(sqrtf(totals[0] / H / W), 1));
    EACH(y, H, x, W, o[y][x] = a[y][x] - *rate * by_row[y] * by_column[x] * gradient[y][x]);
}
