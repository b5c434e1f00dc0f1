/* For CPUs only: the 32 sums of a pixel stay in registers. */
RUN(float a[H][W][32], float weights[3][3][32][32], float o[H - 2][W - 2][32])
{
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
}
