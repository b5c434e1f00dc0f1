/* On a GPU, a pass for each product, and gradients from parts of the batch. A CPU finishes 32 samples while they are in the cache. */
#define MISS(row) { \
        float top = -1e30f, total = 0; \
        TAPS(k, 0, 16) top = fmaxf(top, row[k]); \
        TAPS(k, 0, 16) total += row[k] = expf(row[k] - top); \
        float scale = 1 / total; \
        TAPS(k, 0, 16) row[k] = (row[k] * scale - (labels[i] == k)) * (1.f / N); \
    }

RUN(float a[N][64], int *labels, float inner[64][128], float outer[128][16], float o[80][128])
{
    SCRATCH(float, turned, 16, [128]);
    EACH(k, 16, c, 128, turned[k][c] = outer[c][k]);
#ifdef __CUDACC__
    SCRATCH(float, hidden, N, [128]);
    SCRATCH(float, miss, N, [16]);
    SCRATCH(float, blame, N, [128]);
    EACH(i, N, c, 128, {
        float total = 0;
        for (int k = 0; k < 64; k++)
            total += a[i][k] * inner[k][c];
        hidden[i][c] = tanhf(total);
    });
    LINE(at, N * 16, {
        float total = 0;
        for (int c = 0; c < 128; c++)
            total += hidden[at / 16][c] * outer[c][at % 16];
        miss[at / 16][at % 16] = total;
    });
    LINE(i, N, {
        float own[16];
        TAPS(k, 0, 16) own[k] = miss[i][k];
        MISS(own);
        TAPS(k, 0, 16) miss[i][k] = own[k];
    });
    EACH(i, N, c, 128, {
        float back = 0;
        TAPS(k, 0, 16) back += miss[i][k] * turned[k][c];
        blame[i][c] = back * (1 - hidden[i][c] * hidden[i][c]);
    });
    EACH(k, 80, c, 128, o[k][c] = 0);
    EACH(job, (N + 255) / 256 * 5, c, 128, {
        int part = job / 5, first = job % 5 * 16;
        float totals[16] = {0};
        for (int i = 256 * part; i < min(256 * part + 256, N); i++) {
            const float *left = first < 64 ? a[i] + first : miss[i];
            float right = first < 64 ? blame[i][c] : hidden[i][c];
            TAPS(k, 0, 16) totals[k] += left[k] * right;
        }
        TAPS(k, 0, 16) atomicAdd(&o[first + k][c], totals[k]);
    });
#else
#define MIX(count, factor, row) \
    float sums[128] = {0}; \
    for (int k = 0; k < (count); k++) \
        ALONG(c, 128) sums[c] += factor * row[c]
    float gradient[80][128] = {0};
#pragma omp parallel for reduction(+ : gradient)
    for (int first = 0; first < N; first += 32) {
        int count = min(32, N - first);
        float hidden[32][128], miss[32][16], blame[32][128];
        for (int j = 0; j < count; j++) {
            MIX(64, a[first + j][k], inner[k]);
            ALONG(c, 128) hidden[j][c] = 1 - 2 / (1 + expf(2 * sums[c]));
        }
        for (int j = 0, i = first; j < count; j++, i++) {
            float scores[16] = {0};
            ALONG(c, 128) TAPS(k, 0, 16) scores[k] += hidden[j][c] * turned[k][c];
            MISS(scores);
            TAPS(k, 0, 16) miss[j][k] = scores[k];
            MIX(16, miss[j][k], turned[k]);
            ALONG(c, 128) blame[j][c] = sums[c] * (1 - hidden[j][c] * hidden[j][c]);
        }
        for (int j = 0; j < 64; j++) {
            MIX(count, a[first + k][j], blame[k]);
            ALONG(c, 128) gradient[j][c] += sums[c];
        }
        for (int j = 0; j < 16; j++) {
            MIX(count, miss[k][j], hidden[k]);
            ALONG(c, 128) gradient[64 + j][c] += sums[c];
        }
    }
    memcpy(o, gradient, sizeof gradient);
#endif
}
