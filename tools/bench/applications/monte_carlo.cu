/* Each path is walked once. */
RUN(float shocks[DAYS][N], float *o)
{
#ifdef __CUDACC__
    LINE(i, N, {
        float growth = 0, total = 0;
        for (int t = 0; t < DAYS; t++)
            growth += 0.0002f + 0.05f * shocks[t][i], total += expf(growth);
        o[i] = fmaxf(100 * total / DAYS - 100, 0);
    });
#else
    SCRATCH(float, growth, N, );
    COLUMNS(N) {
        ACROSS(i) growth[i] = o[i] = 0;
        for (int t = 0; t < DAYS; t++)
            ACROSS(i) o[i] += expf(growth[i] += 0.0002f + 0.05f * shocks[t][i]);
        ACROSS(i) o[i] = fmaxf(100 * o[i] / DAYS - 100, 0);
    }
#endif
}
