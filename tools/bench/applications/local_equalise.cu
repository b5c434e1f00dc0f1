/* A pass for the counts, in strips of tiles, a small one for the curves, and one that blends four of them at each pixel. */
enum { TALL = H / 8, WIDE = W / 8, STRIPS = 16 };
#ifdef __CUDACC__
#define COUNT(from, to) \
    __shared__ int own[256]; \
    ALONG(k, 256) own[k] = 0; \
    __syncthreads(); \
    for (int y = from; y < to; y++) \
        ALONG(x, WIDE) atomicAdd(&own[a[y][left + x]], 1); \
    __syncthreads()
#else
#define COUNT(from, to) \
    int own[256] = {0}; \
    for (int y = from; y < to; y++) \
        for (int x = 0; x < WIDE; x++) \
            own[a[y][left + x]]++
#endif

RUN(unsigned char a[H][W], unsigned char o[H][W])
{
    SCRATCH(int, counts, 64 * STRIPS, [256]);
    SCRATCH(float, clipped, 64, [256]);
    SCRATCH(float, curves, 64 * 256, );
    BY_ROW(job, 64 * STRIPS, {
        int tile = job / STRIPS, top = tile / 8 * TALL, left = tile % 8 * WIDE, strip = job % STRIPS;
        COUNT(top + TALL * strip / STRIPS, top + TALL * (strip + 1) / STRIPS);
        ALONG(k, 256) counts[job][k] = own[k];
    });
    EACH(tile, 64, k, 256, {
        int count = 0;
        TAPS(strip, 0, STRIPS) count += counts[STRIPS * tile + strip][k];
        clipped[tile][k] = fminf((float)count / (TALL * WIDE), 2.f / 256);
    });
    ITEMS(tile, 64, {
        float kept = 0, below = 0;
        for (int k = 0; k < 256; k++)
            kept += clipped[tile][k];
        for (int k = 0; k < 256; k++)
            curves[256 * tile + k] = 255 * (below += clipped[tile][k] + (1 - kept) / 256);
    });
    EACH(y, H, x, W, {
        float down = fminf(fmaxf((y + 0.5f) * (1.f / TALL) - 0.5f, 0), 7), across = fminf(fmaxf((x + 0.5f) * (1.f / WIDE) - 0.5f, 0), 7);
        int j = min((int)down, 6), i = min((int)across, 6), at = 256 * (8 * j + i) + a[y][x];
        float upper = curves[at] + (across - i) * (curves[at + 256] - curves[at]);
        float lower = curves[at + 2048] + (across - i) * (curves[at + 2304] - curves[at + 2048]);
        o[y][x] = (int)(upper + (down - j) * (lower - upper) + 0.5f);
    });
}
