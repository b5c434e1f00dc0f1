/* For CPUs only: rows of b are added to each row of the output. */
RUN(float a[N][M], float b[M][W], float *bias, float o[N][W])
{
#pragma omp parallel for
    for (int y = 0; y < N; y++) {
        float row[W] = {0};
        for (int k = 0; k < M; k++)
            for (int x = 0; x < W; x++)
                row[x] += a[y][k] * b[k][x];
        for (int x = 0; x < W; x++)
            o[y][x] = fmaxf(row[x] + bias[x], 0);
    }
}
