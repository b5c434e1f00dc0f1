/* The weights are unpacked as they are used. A thread of a GPU takes four bytes at a time, and a core a block of sixteen. */
typedef unsigned char byte;

FUNCTION float product(byte (*packed)[16], const float *scales, const float *x, int blocks)
{
    float total = 0;
#ifdef __CUDACC__
    ALONG(k, 4 * blocks) {
        int word = ((const int *)packed)[k];
        float4 low = ((const float4 *)x)[k / 4 * 8 + k % 4], high = ((const float4 *)x)[k / 4 * 8 + k % 4 + 4];
        float terms[8] = {low.x, high.x, low.y, high.y, low.z, high.z, low.w, high.w}, part = 0;
        TAPS(j, 0, 8) part += ((word >> 4 * j & 15) - 8) * terms[j];
        total += part * scales[k / 4];
    }
#else
    float parts[16] = {0};
    for (int b = 0; b < blocks; b++)
#pragma omp simd
        for (int j = 0; j < 16; j++) {
            int pair = packed[b][j];
            parts[j] += scales[b] * (((pair & 15) - 8) * x[32 * b + j] + ((pair >> 4) - 8) * x[32 * b + 16 + j]);
        }
    ALONG(j, 16) total += parts[j];
#endif
    return TOTAL(total);
}

RUN(float *a, byte packed0[F][D / 32][16], float scales0[F][D / 32], byte packed1[F][D / 32][16], float scales1[F][D / 32],
    byte packed2[D][F / 32][16], float scales2[D][F / 32], float *o)
{
    SCRATCH(float, x, D, );
    SCRATCH(float, hidden, F, );
    BY_ROW(only, 1, {
        float power = 0;
        ALONG(k, D) power += a[k] * a[k];
        float scale = rsqrtf(TOTAL(power) / D + 1e-6f);
        ALONG(k, D) x[k] = a[k] * scale;
    });
    BY_ROW(i, F, {
        float gate = product(packed0[i], scales0[i], x, D / 32), up = product(packed1[i], scales1[i], x, D / 32);
        ALONG(once, 1) hidden[i] = gate / (1 + expf(-gate)) * up;
    });
    BY_ROW(i, D, {
        float change = product(packed2[i], scales2[i], hidden, F / 32);
        ALONG(once, 1) o[i] = a[i] + change;
    });
}
