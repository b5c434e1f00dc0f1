/* On a GPU, each point is followed until it leaves. On a CPU, a row of points takes every step in vectors. */
RUN(float *re, float *im, int o[H][W])
{
#ifdef __CUDACC__
    EACH(y, H, x, W, {
        float a = re[x], b = im[y];
        int count = 0;
        for (; count < 40 && a * a + b * b < 4; count++) {
            float a2 = a * a - b * b + re[x];
            b = 2 * a * b + im[y], a = a2;
        }
        o[y][x] = count;
    });
#else
    ITEMS(y, H, {
        float as[W], bs[W], height = im[y];
        ALONG(x, W) as[x] = re[x], bs[x] = height, o[y][x] = 0;
        for (int s = 0; s < 40; s++)
            ALONG(x, W) {
                float a = as[x], b = bs[x], a2 = a * a - b * b + re[x], b2 = 2 * a * b + height;
                int near = a * a + b * b < 4;
                as[x] = near ? a2 : 2, bs[x] = near ? b2 : 2, o[y][x] += near; /* one that has left stays at 2 + 2i */
            }
    });
#endif
}
