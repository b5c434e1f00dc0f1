/* On a CPU, a pass a step, which uses each row twice while it is in the cache. On a GPU, a pass for each product. */
RUN(float a[N][M], float *labels, float *o)
{
    LINE(k, M, o[k] = 0);
    for (int s = 0; s < 10; s++) {
#ifdef __CUDACC__
        SCRATCH(float, miss, N, );
        BY_ROW(i, N, {
            float score = 0;
            ALONG(k, M) score += a[i][k] * o[k];
            score = TOTAL(score);
            ALONG(once, 1) miss[i] = 1 / (1 + expf(-score)) - labels[i];
        });
        EACH(part, (N + 127) / 128, k, M, {
            float slope = 0;
            for (int i = 128 * part; i < min(128 * part + 128, N); i++)
                slope += miss[i] * a[i][k];
            atomicAdd(&o[k], -4.f / N * slope);
        });
#else
        float slope[M] = {0};
#pragma omp parallel for reduction(+ : slope)
        for (int i = 0; i < N; i++) {
            float score = 0;
            ALONG(k, M) score += a[i][k] * o[k];
            float miss = 1 / (1 + expf(-score)) - labels[i];
            ALONG(k, M) slope[k] += miss * a[i][k];
        }
        ALONG(k, M) o[k] -= 4.f / N * slope[k];
#endif
    }
}
