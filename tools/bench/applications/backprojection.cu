/* Projections are padded with zeros first, so that the inner loop has no test. */
RUN(float a[ANGLES][N], float o[N][N])
{
    SCRATCH(float, padded, ANGLES, [2 * N]);
    SCRATCH(float, turn, 2, [ANGLES]);
    EACH(t, ANGLES, x, 2 * N, padded[t][x] = x >= N / 2 && x < N / 2 + N ? a[t][x - N / 2] : 0);
    LINE(t, ANGLES, turn[0][t] = cos(M_PI * t / ANGLES), turn[1][t] = sin(M_PI * t / ANGLES));
    const float c = (N - 1) / 2.f;
#define ADD(total) \
    float at = N / 2 + c + (x - c) * turn[0][t] + (y - c) * turn[1][t]; \
    const float *row = padded[t]; \
    int i = (int)at; \
    total += row[i] + (at - i) * (row[i + 1] - row[i])
#ifdef __CUDACC__
    EACH(y, N, x, N, {
        float total = 0;
        for (int t = 0; t < ANGLES; t++) {
            ADD(total);
        }
        o[y][x] = total;
    });
#else
#pragma omp parallel for
    for (int y = 0; y < N; y++) {
        memset(o[y], 0, sizeof o[y]);
        for (int t = 0; t < ANGLES; t++)
#pragma omp simd
            for (int x = 0; x < N; x++) {
                ADD(o[y][x]);
            }
    }
#endif
}
