/* All the steps for each cell, or for a batch of cells that stays in the cache. Two exponentials give all three rates. */
#define STEP(v, gate, current) { \
        float calcium = 1 / (1 + expf((v + 1.2f) * (-1.f / 9))), e = expf((v - 2) * (1.f / 60)), e4 = e * e * e * e; \
        float flow = current - 2 * (v + 60) - 4.4f * calcium * (v - 120) - 8 * gate * (v + 84); \
        gate += 0.002f * (e4 / (1 + e4) - gate) * (e + 1 / e), v += 0.005f * flow; \
    }

RUN(float *current, float *o)
{
#ifdef __CUDACC__
    LINE(i, N, {
        float v = -60, gate = 0;
        for (int s = 0; s < 200; s++)
            STEP(v, gate, current[i]);
        o[i] = v;
    });
#else
    ITEMS(batch, (N + 511) / 512, {
        int count = min(512, N - 512 * batch);
        float *v = o + 512 * batch, gate[512];
        ALONG(i, count) v[i] = -60, gate[i] = 0;
        for (int s = 0; s < 200; s++)
            ALONG(i, count) STEP(v[i], gate[i], current[512 * batch + i]);
    });
#endif
}
