/* On a GPU, a pass for each stage. A CPU finishes one sample at a time. */
RUN(float a[N][16], int ids[N][8][10], float tables[8][10000][32], float bottom[16][32], float top[68][64], float *last, float *o)
{
#ifdef __CUDACC__
    SCRATCH(float, vectors, N, [9][32]);
    SCRATCH(float, products, N, [36]);
    SCRATCH(float, hidden, N, [64]);
    EACH(row, N * 9, c, 32, {
        int i = row / 9, t = row % 9 - 1;
        float total = 0;
        if (t < 0) {
            TAPS(k, 0, 16) total += a[i][k] * bottom[k][c];
            total = fmaxf(total, 0);
        } else {
            TAPS(k, 0, 10) total += tables[t][ids[i][t][k]][c];
        }
        vectors[i][t + 1][c] = total;
    });
    LINE(at, N * 36, {
        int i = at / 36, j = 1, k = at % 36;
        while (k >= j)
            k -= j++;
        float total = 0;
        TAPS(c, 0, 32) total += vectors[i][j][c] * vectors[i][k][c];
        products[i][at % 36] = total;
    });
    EACH(i, N, c, 64, {
        float total = 0;
        TAPS(k, 0, 32) total += vectors[i][0][k] * top[k][c];
        TAPS(k, 0, 36) total += products[i][k] * top[32 + k][c];
        hidden[i][c] = fmaxf(total, 0);
    });
    LINE(i, N, {
        float score = 0;
        TAPS(c, 0, 64) score += hidden[i][c] * last[c];
        o[i] = 1 / (1 + expf(-score));
    });
#else
    ITEMS(i, N, {
        float vectors[9][32], features[68], mixed[64] = {0}, score = 0;
        ALONG(c, 32) {
            float total = 0;
            TAPS(k, 0, 16) total += a[i][k] * bottom[k][c];
            features[c] = vectors[0][c] = fmaxf(total, 0);
        }
        for (int t = 0; t < 8; t++)
            ALONG(c, 32) {
                float total = 0;
                TAPS(k, 0, 10) total += tables[t][ids[i][t][k]][c];
                vectors[t + 1][c] = total;
            }
        for (int j = 1, at = 32; j < 9; j++)
            for (int k = 0; k < j; k++) {
                float total = 0;
                ALONG(c, 32) total += vectors[j][c] * vectors[k][c];
                features[at++] = total;
            }
        for (int k = 0; k < 68; k++)
            ALONG(c, 64) mixed[c] += features[k] * top[k][c];
        ALONG(c, 64) score += fmaxf(mixed[c], 0) * last[c];
        o[i] = 1 / (1 + expf(-score));
    });
#endif
}
