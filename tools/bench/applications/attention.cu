/* On a CPU, each query is finished with one row of scores. On a GPU, a pass for the weights and one for the mix. */
#define WEIGHTS(e) \
    float top = -1e30f, total = 0; \
    ALONG(j, N) { \
        float score = 0; \
        TAPS(half, 0, 2) TAPS(c, 0, 32) score += q[row][32 * half + c] * turned[row / N][32 * half + c][j]; \
        top = fmaxf(top, e[j] = score / 8); \
    } \
    top = GREATEST(top); \
    ALONG(j, N) total += e[j] = expf(e[j] - top); \
    float scale = 1 / TOTAL(total); \
    ALONG(j, N) e[j] *= scale

RUN(float q[HEADS * N][64], float k[HEADS][N][64], float v[HEADS][N][64], float o[HEADS * N][64])
{
    SCRATCH(float, turned, HEADS, [64][N]);
    EACH(row, HEADS * 64, j, N, turned[row / 64][row % 64][j] = k[row / 64][j][row % 64]);
#ifdef __CUDACC__
    SCRATCH(float, weights, HEADS * N, [N]);
    BY_ROW(row, HEADS * N, WEIGHTS(weights[row]));
    EACH(row, HEADS * N, c, 64, {
        float mixed = 0;
        for (int j = 0; j < N; j++)
            mixed += weights[row][j] * v[row / N][j][c];
        o[row][c] = mixed;
    });
#else
    ITEMS(row, HEADS * N, {
        float weights[N], mixed[64] = {0};
        WEIGHTS(weights);
        for (int j = 0; j < N; j++)
            ALONG(c, 64) mixed[c] += weights[j] * v[row / N][j][c];
        ALONG(c, 64) o[row][c] = mixed[c];
    });
#endif
}
