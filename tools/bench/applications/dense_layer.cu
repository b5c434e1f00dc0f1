/* On a GPU, a sum for each element. On a CPU, rows of b are added to each row of the output. */
RUN(float a[N][M], float b[M][W], float *bias, float o[N][W])
{
#ifdef __CUDACC__
    EACH(y, N, x, W, {
        float total = 0;
        for (int k = 0; k < M; k++)
            total += a[y][k] * b[k][x];
        o[y][x] = fmaxf(total + bias[x], 0);
    });
#else
#pragma omp parallel for
    for (int y = 0; y < N; y++) {
        float row[W] = {0};
        for (int k = 0; k < M; k++)
            for (int x = 0; x < W; x++)
                row[x] += a[y][k] * b[k][x];
        for (int x = 0; x < W; x++)
            o[y][x] = fmaxf(row[x] + bias[x], 0);
    }
#endif
}
