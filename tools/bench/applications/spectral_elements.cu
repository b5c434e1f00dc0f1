/* One pass. An element's fluxes stay in a block's shared memory, or in the cache. */
#ifdef __CUDACC__
#define LOCAL __shared__
#define BARRIER __syncthreads()
#define POINTS(...) ALONG(at, 512) { int z = at / 64, y = at / 8 % 8, x = at % 8; __VA_ARGS__; }
#else
#define LOCAL
#define BARRIER
#define POINTS(...) \
    for (int z = 0; z < 8; z++) \
        for (int y = 0; y < 8; y++) \
            _Pragma("omp simd") for (int x = 0; x < 8; x++) { __VA_ARGS__; }
#endif
#define METRIC(i) g[i][e][z][y][x]

RUN(float u[N][8][8][8], float g[6][N][8][8][8], float d[8][8], float o[N][8][8][8])
{
    SCRATCH(float, turned, 8, [8]);
    EACH(k, 8, x, 8, turned[k][x] = d[x][k]);
    BY_ROW(e, N, {
        LOCAL float fx[8][8][8], fy[8][8][8], fz[8][8][8];
        POINTS({
            float ux = 0, uy = 0, uz = 0;
            TAPS(k, 0, 8) ux += turned[k][x] * u[e][z][y][k], uy += d[y][k] * u[e][z][k][x], uz += d[z][k] * u[e][k][y][x];
            fx[z][y][x] = METRIC(0) * ux + METRIC(1) * uy + METRIC(2) * uz;
            fy[z][y][x] = METRIC(1) * ux + METRIC(3) * uy + METRIC(4) * uz;
            fz[z][y][x] = METRIC(2) * ux + METRIC(4) * uy + METRIC(5) * uz;
        });
        BARRIER;
        POINTS({
            float across = 0, down = 0, deep = 0;
            TAPS(k, 0, 8) across += d[k][x] * fx[z][y][k], down += d[k][y] * fy[z][k][x], deep += d[k][z] * fz[k][y][x];
            o[e][z][y][x] = across + down + deep;
        });
    });
}
