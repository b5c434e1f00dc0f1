/* A pass a step. On a GPU, six sums for each unit. On a CPU, rows of weights are added to those of a sequence. */
FUNCTION float gated(const float *fresh, const float *old, int apart, float state)
{
    float reset = 1 / (1 + expf(-fresh[0] - old[0])), keep = 1 / (1 + expf(-fresh[apart] - old[apart]));
    return (1 - keep) * tanhf(fresh[2 * apart] + reset * old[2 * apart]) + keep * state;
}

RUN(float a[LENGTH][N][32], float entry[32][192], float feedback[64][192], float *bias, float o[N][64])
{
    SCRATCH(float, blank, N, [64]);
    SCRATCH(float, other, N, [64]);
    EACH(i, N, c, 64, blank[i][c] = 0);
    for (int t = 0; t < LENGTH; t++) {
        float(*state)[64] = NOW(t, LENGTH, blank, o, other), (*state2)[64] = NEXT(t, LENGTH, o, other);
#ifdef __CUDACC__
        EACH(i, N, c, 64, {
            float fresh[3] = {bias[c], bias[64 + c], bias[128 + c]}, old[3] = {0};
            for (int k = 0; k < 32; k++)
                TAPS(g, 0, 3) fresh[g] += a[t][i][k] * entry[k][64 * g + c];
            for (int k = 0; k < 64; k++)
                TAPS(g, 0, 3) old[g] += state[i][k] * feedback[k][64 * g + c];
            state2[i][c] = gated(fresh, old, 1, state[i][c]);
        });
#else
        ITEMS(i, N, {
            float fresh[192], old[192] = {0};
            ALONG(c, 192) fresh[c] = bias[c];
            for (int k = 0; k < 32; k++)
                ALONG(c, 192) fresh[c] += a[t][i][k] * entry[k][c];
            for (int k = 0; k < 64; k++)
                ALONG(c, 192) old[c] += state[i][k] * feedback[k][c];
            ALONG(c, 64) state2[i][c] = gated(fresh + c, old + c, 64, state[i][c]);
        });
#endif
    }
}
