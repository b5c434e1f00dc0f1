/* A sum over the elements for each pixel. A CPU keeps the sums of a row, and adds one element's echoes at a time. */
#define HEAR(re, im, sine) { \
        float z = depths[y], aside = sides[x] - 4 * (e - 31.5f), delay = z + sqrtf(z * z + aside * aside); \
        float aperture = fmaxf(1 - aside * aside * (1 / (z * z)), 0); \
        int t = (int)delay, at = 2048 * e + 2 * t; \
        float late = delay - t, angle = 1.57079633f * (late + (t & 3)), c = aperture * cosf(angle), s = aperture * (sine); \
        float i = echoes[at] + late * (echoes[at + 2] - echoes[at]), q = echoes[at + 1] + late * (echoes[at + 3] - echoes[at + 1]); \
        re += i * c - q * s, im += i * s + q * c; \
    }

RUN(float *echoes, float *depths, float *sides, float o[H][W])
{
#ifdef __CUDACC__
    EACH(y, H, x, W, {
        float re = 0, im = 0;
        for (int e = 0; e < 64; e++)
            HEAR(re, im, sinf(angle));
        o[y][x] = sqrtf(re * re + im * im);
    });
#else
    /* gcc joins a sine and a cosine into a call that it cannot vectorise, so both are cosines. */
    ITEMS(y, H, {
        float re[W] = {0}, im[W] = {0};
        for (int e = 0; e < 64; e++)
            ALONG(x, W) HEAR(re[x], im[x], cosf(angle - 1.57079633f));
        ALONG(x, W) o[y][x] = sqrtf(re[x] * re[x] + im[x] * im[x]);
    });
#endif
}
