/* Each line is read for its greatest term and again for its sum. A GPU takes the columns from a transposed copy. */
#define SOFT_ROWS(to, table, other, rows, length) \
    BY_ROW(i, rows, { \
        float top = -1e30f, total = 0; \
        ALONG(j, length) top = fmaxf(top, 20 * (other[j] - table[i][j])); \
        top = GREATEST(top); \
        ALONG(j, length) total += expf(20 * (other[j] - table[i][j]) - top); \
        to[i] = -0.05f * (top + logf(TOTAL(total) / length)); \
    })

RUN(float cost[N][M], float *g)
{
    SCRATCH(float, f, N, );
    LINE(j, M, g[j] = 0);
#ifdef __CUDACC__
    SCRATCH(float, turned, M, [N]);
    EACH(j, M, i, N, turned[j][i] = cost[i][j]);
#endif
    for (int s = 0; s < 5; s++) {
        SOFT_ROWS(f, cost, g, N, M);
#ifdef __CUDACC__
        SOFT_ROWS(g, turned, f, M, N);
#else
        COLUMNS(M) {
            float top[M], total[M];
            ACROSS(j) top[j] = -1e30f, total[j] = 0;
            for (int i = 0; i < N; i++)
                ACROSS(j) top[j] = fmaxf(top[j], 20 * (f[i] - cost[i][j]));
            for (int i = 0; i < N; i++)
                ACROSS(j) total[j] += expf(20 * (f[i] - cost[i][j]) - top[j]);
            ACROSS(j) g[j] = -0.05f * (top[j] + logf(total[j] / N));
        }
#endif
    }
}
