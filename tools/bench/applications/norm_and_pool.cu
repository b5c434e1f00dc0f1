/* A pass for the sums of each row, and one that normalises as it pools. */
RUN(float a[N * H][W][64], float *gain, float *bias, float o[N * H * W / 4][64])
{
    SCRATCH(float, sums, N * H, [2][64]);
    SCRATCH(float, line, 2, [64]);
#ifdef __CUDACC__
    EACH(row, N * H, c, 64, {
        float total = 0, squares = 0;
        for (int x = 0; x < W; x++)
            total += a[row][x][c], squares += a[row][x][c] * a[row][x][c];
        sums[row][0][c] = total, sums[row][1][c] = squares;
    });
#else
    ITEMS(row, N * H, {
        float own[2][64] = {0};
        for (int x = 0; x < W; x++)
            ALONG(c, 64) own[0][c] += a[row][x][c], own[1][c] += a[row][x][c] * a[row][x][c];
        memcpy(sums[row], own, sizeof own);
    });
#endif
    BY_ROW(c, 64, {
        float total = 0, squares = 0;
        ALONG(row, N * H) total += sums[row][0][c], squares += sums[row][1][c];
        float mean = TOTAL(total) / (N * H * W), scale = gain[c] / sqrtf(TOTAL(squares) / (N * H * W) - mean * mean + 1e-5f);
        ALONG(once, 1) line[0][c] = scale, line[1][c] = bias[c] - mean * scale;
    });
    EACH(pixel, N * H * W / 4, c, 64, {
        int row = pixel / (W / 2) * 2, x = pixel % (W / 2) * 2, above = row % H ? row - 1 : row;
        float top = 0;
        TAPS(j, -1, 2) TAPS(i, -1, 2) top = fmaxf(top, a[j < 0 ? above : row + j][max(x + i, 0)][c] * line[0][c] + line[1][c]);
        o[pixel][c] = top;
    });
}
