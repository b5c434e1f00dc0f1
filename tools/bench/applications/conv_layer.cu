/* On a GPU, a sum for each element. On a CPU, the 32 sums of a pixel stay in registers. */
RUN(float a[H][W][32], float weights[3][3][32][32], float o[H - 2][W - 2][32])
{
#ifdef __CUDACC__
    EACH(place, (H - 2) * (W - 2), f, 32, {
        int y = place / (W - 2), x = place % (W - 2);
        float total = 0;
        TAPS(k, 0, 9) TAPS(c, 0, 32) total += a[y + k / 3][x + k % 3][c] * weights[k / 3][k % 3][c][f];
        o[y][x][f] = fmaxf(total, 0);
    });
#else
#pragma omp parallel for
    for (int y = 0; y < H - 2; y++)
        for (int x = 0; x < W - 2; x++) {
            float sums[32] = {0};
            for (int c = 0; c < 32; c++)
#pragma omp simd
                for (int f = 0; f < 32; f++)
                    TAPS(k, 0, 9) sums[f] += a[y + k / 3][x + k % 3][c] * weights[k / 3][k % 3][c][f];
            for (int f = 0; f < 32; f++)
                o[y][x][f] = fmaxf(sums[f], 0);
        }
#endif
}
