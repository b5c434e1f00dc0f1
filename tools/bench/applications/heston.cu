/* All the steps for each path, or for a batch of paths that stays in the cache. */
#define STEP(growth, variance, state, sine) { \
        unsigned first = state * 1664525u + 1013904223u, second = first * 1664525u + 1013904223u; \
        float v = fmaxf(variance, 0), angle = (int)(second >> 8) * (6.28318531f / 16777216); \
        float reach = sqrtf(-0.04f * v * logf(((int)(first >> 8) + 1) * (1.f / 16777216))), shock = reach * cosf(angle); \
        growth += 0.02f * (0.03f - v / 2) + shock, state = second; \
        variance += 0.04f * (0.09f - v) + 0.15f * (0.8f * reach * (sine) - 0.6f * shock); \
    }

RUN(unsigned *seeds, float *o)
{
#ifdef __CUDACC__
    LINE(i, N, {
        float growth = 0, variance = 0.09f;
        unsigned state = seeds[i];
        for (int s = 0; s < 50; s++)
            STEP(growth, variance, state, sinf(angle));
        o[i] = 100 * expf(growth);
    });
#else
    /* gcc joins a sine and a cosine into a call that it cannot vectorise, so both are cosines. */
    ITEMS(batch, (N + 511) / 512, {
        int count = min(512, N - 512 * batch);
        float growth[512], variance[512];
        unsigned state[512];
        ALONG(i, count) growth[i] = 0, variance[i] = 0.09f, state[i] = seeds[512 * batch + i];
        for (int s = 0; s < 50; s++)
            ALONG(i, count) STEP(growth[i], variance[i], state[i], cosf(angle - 1.57079633f));
        ALONG(i, count) o[512 * batch + i] = 100 * expf(growth[i]);
    });
#endif
}
