/* For CPUs only: each row is finished while it is in the cache. */
RUN(float a[restrict N][W], float b[restrict N][W], float *restrict gain, float o[restrict N][W])
{
#pragma omp parallel for
    for (int y = 0; y < N; y++) {
        float centre = 0, variance = 0;
        for (int x = 0; x < W; x++)
            centre += (o[y][x] = a[y][x] + b[y][x]) / W;
        for (int x = 0; x < W; x++)
            variance += (o[y][x] - centre) * (o[y][x] - centre) / W;
        for (int x = 0; x < W; x++) {
            float z = (o[y][x] - centre) / sqrtf(variance + 1e-5f) * gain[x];
            o[y][x] = 0.5f * z * (1 + tanhf(0.7978846f * (z + 0.044715f * z * z * z)));
        }
    }
}
