/* One pass. Each core, or each block of a GPU, fills its own rings, and those are summed. All angles are below 1. */
FUNCTION float corrected(float count, float angle)
{
    float slant = cosf(angle), square = slant * slant;
    return 2 * count / (slant * square * (1 + square));
}

RUN(unsigned short counts[H][W], unsigned char good[H][W], float angle[H][W], float *o)
{
#ifdef __CUDACC__
    SCRATCH(float, totals, 1024, );
    SCRATCH(int, pixels, 1024, );
    LINE(ring, 1024, totals[ring] = 0, pixels[ring] = 0);
    BY_ROW(part, (H + 3) / 4, {
        __shared__ float own_totals[1024];
        __shared__ int own_pixels[1024];
        ALONG(ring, 1024) own_totals[ring] = 0, own_pixels[ring] = 0;
        __syncthreads();
        for (int y = 4 * part; y < min(4 * part + 4, H); y++)
            ALONG(x, W) {
                int ring = (int)(angle[y][x] * 1024);
                float signal = corrected(counts[y][x], angle[y][x]);
                if (good[y][x])
                    atomicAdd(own_totals + ring, signal), atomicAdd(own_pixels + ring, 1);
            }
        __syncthreads();
        ALONG(ring, 1024)
            if (own_pixels[ring])
                atomicAdd(totals + ring, own_totals[ring]), atomicAdd(pixels + ring, own_pixels[ring]);
    });
#else
    float totals[1024] = {0};
    int pixels[1024] = {0};
#pragma omp parallel for reduction(+ : totals, pixels)
    for (int y = 0; y < H; y++) {
        float signal[W];
        int rings[W];
        ALONG(x, W) signal[x] = good[y][x] * corrected(counts[y][x], angle[y][x]), rings[x] = (int)(angle[y][x] * 1024);
        for (int x = 0; x < W; x++)
            totals[rings[x]] += signal[x], pixels[rings[x]] += good[y][x];
    }
#endif
    LINE(ring, 1024, o[ring] = totals[ring] / max(pixels[ring], 1));
}
