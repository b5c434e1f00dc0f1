/* Row after row, with the energy worked out on the way: a launch for each row, or a core for each frame. */
#define COST \
    float best = fminf(fminf(CLAMPED(o[f], y - 1, x - 1), CLAMPED(o[f], y - 1, x)), CLAMPED(o[f], y - 1, x + 1)); \
    o[f][y][x] = ENERGY + best
#define ENERGY \
    fabsf(CLAMPED(a[f], y, x + 1) - CLAMPED(a[f], y, x - 1)) + fabsf(CLAMPED(a[f], y + 1, x) - CLAMPED(a[f], y - 1, x))

RUN(float a[N][H][W], float o[N][H][W])
{
    STENCIL(f, N, x, W, 1, int y = 0; o[f][y][x] = ENERGY);
#ifdef __CUDACC__
    for (int y = 1; y < H; y++)
        STENCIL(f, N, x, W, 1, COST);
#else
    ITEMS(f, N, for (int y = 1; y < H; y++) { ROW("omp simd", x, W, 1, COST) });
#endif
}
