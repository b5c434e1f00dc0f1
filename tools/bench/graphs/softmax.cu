/* For CPUs only: each row is finished while it is in the cache. */
RUN(float a[restrict H][W], float o[restrict H][W])
{
#pragma omp parallel for
    for (int y = 0; y < H; y++) {
        float top = a[y][0], total = 0;
        for (int x = 0; x < W; x++)
            top = fmaxf(top, a[y][x]);
        for (int x = 0; x < W; x++)
            total += o[y][x] = expf(a[y][x] - top);
        for (int x = 0; x < W; x++)
            o[y][x] /= total;
    }
}
