/* For CPUs only: a pass a step, with totals for each thread. */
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
