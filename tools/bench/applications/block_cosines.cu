/* Each block goes through its four products in local arrays. */
#ifdef __CUDACC__
#define EIGHT(i) TAPS(i, 0, 8)
#else
#define EIGHT(i) _Pragma("omp simd") for (int i = 0; i < 8; i++)
#endif
#define PRODUCT(to, left, right) \
    TAPS(j, 0, 8) EIGHT(i) { \
        float total = 0; \
        TAPS(k, 0, 8) total += left * right; \
        to = total; \
    }

RUN(float a[H][W], float basis[8][8], float steps[8][8], float o[H][W])
{
    SCRATCH(float, turned, 8, [8]);
    EACH(j, 8, i, 8, turned[j][i] = basis[i][j]);
    ITEMS(block, H / 8 * (W / 8), {
        int y = block / (W / 8) * 8, x = block % (W / 8) * 8;
        float half[8][8], terms[8][8];
        PRODUCT(half[j][i], basis[j][k], a[y + k][x + i])
        PRODUCT(terms[j][i], half[j][k], turned[k][i])
        TAPS(j, 0, 8) EIGHT(i) terms[j][i] = rintf(terms[j][i] / steps[j][i]) * steps[j][i];
        PRODUCT(half[j][i], turned[j][k], terms[k][i])
        PRODUCT(o[y + j][x + i], half[j][k], basis[k][i])
    });
}
