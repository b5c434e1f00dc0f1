/* Two passes a layer, each a sum of scaled rows. A thread makes one feature of a node, and a core all 32. */
#ifdef __CUDACC__
#define MIX(to, from, end, factor, row, least) \
    EACH(i, N, c, 32, { \
        float total = 0; \
        for (int k = from; k < end; k++) \
            total += factor * row[c]; \
        to[i][c] = fmaxf(total, least); \
    })
#else
#pragma GCC optimize("no-loop-unroll-and-jam") /* which halves the speed of the sum over neighbours */
#define MIX(to, from, end, factor, row, least) \
    ITEMS(i, N, { \
        float totals[32] = {0}; \
        for (int k = from; k < end; k++) { \
            const float scale = factor, *added = row; \
            _Pragma("omp simd") for (int c = 0; c < 32; c++) totals[c] += scale * added[c]; \
        } \
        ALONG(c, 32) to[i][c] = fmaxf(totals[c], least); \
    })
#endif

RUN(float a[N][32], int *starts, int *columns, float *values, float weights[2][32][32], float o[N][32])
{
    SCRATCH(float, messages, N, [32]);
    for (int j = 0; j < 2; j++) {
        float(*features)[32] = j ? o : a;
        MIX(messages, 0, 32, features[i][k], weights[j][k], -1e30f);
        MIX(o, starts[i], starts[i + 1], values[k], messages[columns[k]], 0);
    }
}
