/* A pass a step, with totals for each block of a GPU or thread of a CPU. */
#ifdef __CUDACC__
RUN(float p[N][8], float o[16][8])
{
    enum { SHARE = 2048 };
    SCRATCH(float, totals, 16, [9]); /* the last column counts */
    COPY(o, p, sizeof(float[16][8]));
    for (int s = 0; s < 5; s++) {
        EACH(k, 16, c, 9, totals[k][c] = 0);
        BY_ROW(block, (N + SHARE - 1) / SHARE, {
            __shared__ float centres[16][8], own[16][9];
            ALONG(k, 16 * 8) centres[k / 8][k % 8] = o[k / 8][k % 8];
            ALONG(k, 16 * 9) own[k / 9][k % 9] = 0;
            __syncthreads();
            ALONG(i, min(SHARE, N - block * SHARE)) {
                float point[8], least = 1e30f;
                int nearest = 0;
                TAPS(c, 0, 8) point[c] = p[block * SHARE + i][c];
                TAPS(k, 0, 16) {
                    float apart = 0;
                    TAPS(c, 0, 8) apart += (point[c] - centres[k][c]) * (point[c] - centres[k][c]);
                    nearest = apart < least ? k : nearest, least = fminf(least, apart);
                }
                TAPS(c, 0, 8) atomicAdd(&own[nearest][c], point[c]);
                atomicAdd(&own[nearest][8], 1.f);
            }
            __syncthreads();
            ALONG(k, 16 * 9) atomicAdd(&totals[k / 9][k % 9], own[k / 9][k % 9]);
        });
        EACH(k, 16, c, 8, o[k][c] = totals[k][c] / totals[k][8]);
    }
}
#else
RUN(float p[N][8], float o[16][8])
{
    memcpy(o, p, sizeof(float[16][8]));
    for (int s = 0; s < 5; s++) {
        float totals[16][8] = {0}, counts[16] = {0}, turned[8][16];
        for (int k = 0; k < 128; k++)
            turned[k % 8][k / 8] = o[k / 8][k % 8];
#pragma omp parallel for reduction(+ : totals, counts)
        for (int i = 0; i < N; i++) {
            float apart[16];
#pragma omp simd
            for (int k = 0; k < 16; k++) {
                float sum = 0;
                TAPS(c, 0, 8) sum += (p[i][c] - turned[c][k]) * (p[i][c] - turned[c][k]);
                apart[k] = sum;
            }
            int nearest = 0;
            float least = apart[0];
            TAPS(k, 1, 16) nearest = apart[k] < least ? k : nearest, least = fminf(least, apart[k]);
            counts[nearest]++;
            TAPS(c, 0, 8) totals[nearest][c] += p[i][c];
        }
        for (int k = 0; k < 128; k++)
            o[k / 8][k % 8] = totals[k / 8][k % 8] / counts[k / 8];
    }
}
#endif
