/* Each column is walked once. */
#ifdef __CUDACC__
__global__ void walk(const float *__restrict__ a, float *__restrict__ o)
{
    int x = blockIdx.x * 32 + threadIdx.x;
    if (x >= W)
        return;
    float s = a[x];
#pragma unroll 32
    for (int y = 0; y < H; y++)
        o[y * W + x] = s = 0.9f * s + 0.1f * a[y * W + x];
}
#endif

RUN(float a[H][W], float o[H][W])
{
#ifdef __CUDACC__
    walk<<<(W + 31) / 32, 32>>>(a[0], o[0]);
#else
    COLUMNS(W)
        for (int y = 0; y < H; y++)
            ACROSS(x) o[y][x] = 0.9f * (y ? o[y - 1] : a[0])[x] + 0.1f * a[y][x];
#endif
}
