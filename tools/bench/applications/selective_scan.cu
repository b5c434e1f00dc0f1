/* Each sequence is walked once. A thread keeps the states of one channel, and a core those of all. */
#define STEP(state, rate) { \
        float dt = logf(1 + expf(pace[t][i][c])), value = a[t][i][c], total = skip[c] * value; \
        TAPS(k, 0, 16) { \
            state = expf(-dt * rate) * state + dt * value * writes[t][i][k]; \
            total += state * reads[t][i][k]; \
        } \
        o[t][i][c] = total; \
    }

RUN(float a[LENGTH][N][256], float pace[LENGTH][N][256], float writes[LENGTH][N][16], float reads[LENGTH][N][16],
    float rates[256][16], float *skip, float o[LENGTH][N][256])
{
#ifdef __CUDACC__
    EACH(i, N, c, 256, {
        float states[16] = {0}, own[16];
        TAPS(k, 0, 16) own[k] = rates[c][k];
        for (int t = 0; t < LENGTH; t++)
            STEP(states[k], own[k]);
    });
#else
    SCRATCH(float, turned, 16, [256]);
    EACH(k, 16, c, 256, turned[k][c] = rates[c][k]);
    ITEMS(i, N, {
        float states[16][256] = {0};
        for (int t = 0; t < LENGTH; t++)
            ALONG(c, 256) STEP(states[k][c], turned[k][c]);
    });
#endif
}
