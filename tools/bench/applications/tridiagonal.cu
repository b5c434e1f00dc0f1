/* Each column is walked down and up; the output holds the right-hand side in between. */
#ifdef __CUDACC__
__global__ void solve(const float *__restrict__ a, const float *__restrict__ k, float *__restrict__ cs, float *__restrict__ o)
{
    int x = blockIdx.x * 32 + threadIdx.x;
    if (x >= W)
        return;
    float c = 0, d = 0, below = 0;
#pragma unroll 16
    for (int y = 0; y < H; y++) {
        float rate = k[y * W + x], scale = 1 / (1 + 2 * rate + rate * c);
        cs[y * W + x] = c = -rate * scale;
        o[y * W + x] = d = (a[y * W + x] + rate * d) * scale;
    }
#pragma unroll 16
    for (int y = H - 1; y >= 0; y--)
        o[y * W + x] = below = o[y * W + x] - cs[y * W + x] * below;
}
#endif

RUN(float a[H][W], float k[H][W], float o[H][W])
{
    SCRATCH(float, cs, H, [W]);
#ifdef __CUDACC__
    solve<<<(W + 31) / 32, 32>>>(a[0], k[0], cs[0], o[0]);
#else
    static const float none[W];
    COLUMNS(W) {
        for (int y = 0; y < H; y++) {
            const float *c = y ? cs[y - 1] : none, *d = y ? o[y - 1] : none;
            ACROSS(x) {
                float rate = k[y][x], scale = 1 / (1 + 2 * rate + rate * c[x]);
                cs[y][x] = -rate * scale, o[y][x] = (a[y][x] + rate * d[x]) * scale;
            }
        }
        for (int y = H - 2; y >= 0; y--)
            ACROSS(x) o[y][x] -= cs[y][x] * o[y + 1][x];
    }
#endif
}
