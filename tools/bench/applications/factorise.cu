/* The fit is never stored. A CPU makes both updates from a row while it is in the cache; a GPU takes a pass for each. */
#define RATIO(row, column) \
    float fit = 0; \
    TAPS(k, 0, 16) fit += (row) * (column); \
    float ratio = a[i][j] / fit
#define SUMS(count, term) BY_ROW(k, 16, float total = 0; ALONG(i, count) total += term; total = TOTAL(total); ALONG(once, 1) sums[k] = total)

RUN(float a[N][M], float first_left[N][16], float first_right[16][M], float o[16][M])
{
    SCRATCH(float, left, N, [16]);
    SCRATCH(float, sums, 16, );
    COPY(left, first_left, sizeof(float[N][16]));
    COPY(o, first_right, sizeof(float[16][M]));
    for (int s = 0; s < 3; s++) {
        SUMS(M, o[k][i]);
#ifdef __CUDACC__
        SCRATCH(float, pull, 16, [M]);
        EACH(k, 16, j, M, pull[k][j] = 0);
        BY_ROW(i, N, {
            float own[16], total[16] = {0};
            TAPS(k, 0, 16) own[k] = left[i][k];
            ALONG(j, M) {
                RATIO(own[k], o[k][j]);
                TAPS(k, 0, 16) total[k] += ratio * o[k][j];
            }
            TAPS(k, 0, 16) {
                float all = TOTAL(total[k]);
                ALONG(once, 1) left[i][k] = own[k] * all / sums[k];
            }
        });
        EACH(part, (N + 127) / 128, j, M, {
            float own[16], total[16] = {0};
            TAPS(k, 0, 16) own[k] = o[k][j];
            for (int i = 128 * part; i < min(128 * part + 128, N); i++) {
                RATIO(left[i][k], own[k]);
                TAPS(k, 0, 16) total[k] += ratio * left[i][k];
            }
            TAPS(k, 0, 16) atomicAdd(&pull[k][j], total[k]);
        });
#else
        float pull[16][M] = {0};
#pragma omp parallel for reduction(+ : pull)
        for (int i = 0; i < N; i++) {
            float own[16], total[16] = {0};
            TAPS(k, 0, 16) own[k] = left[i][k];
            ALONG(j, M) {
                RATIO(own[k], o[k][j]);
                TAPS(k, 0, 16) total[k] += ratio * o[k][j];
            }
            TAPS(k, 0, 16) left[i][k] = own[k] *= total[k] / sums[k];
            ALONG(j, M) {
                RATIO(own[k], o[k][j]);
                TAPS(k, 0, 16) pull[k][j] += ratio * own[k];
            }
        }
#endif
        SUMS(N, left[i][k]);
        EACH(k, 16, j, M, o[k][j] *= pull[k][j] / sums[k]);
    }
}
