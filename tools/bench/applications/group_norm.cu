/* For CPUs only: each group is finished while it is in the cache. */
RUN(float a[restrict N * 8][8 * H * W], float *restrict gain, float o[restrict N * 8][8 * H * W])
{
#pragma omp parallel for
    for (int g = 0; g < N * 8; g++) {
        float centre = 0, variance = 0;
        for (int i = 0; i < 8 * H * W; i++)
            centre += a[g][i] / (8 * H * W);
        for (int i = 0; i < 8 * H * W; i++)
            variance += (a[g][i] - centre) * (a[g][i] - centre) / (8 * H * W);
        for (int c = 0; c < 8; c++)
            for (int i = c * H * W; i < (c + 1) * H * W; i++) {
                float z = (a[g][i] - centre) / sqrtf(variance + 1e-5f) * gain[g % 8 * 8 + c];
                o[g][i] = z / (1 + expf(-z));
            }
    }
}
