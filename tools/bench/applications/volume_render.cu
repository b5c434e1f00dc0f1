/* A thread for each ray, or a row of rays at a time. They always stay inside the volume. */
#define AT(k) (c + turn[k][0] * (t - c) + turn[k][1] * (0.5f * y - c) + turn[k][2] * (0.5f * x - c))
#define MIX(near, far, part) ((near) + (part) * ((far) - (near)))
#define EDGE_AT(offset) MIX(a[at + (offset)], a[at + (offset) + 1], fx - i)
#define STEP(light, through) { \
        float fz = AT(0), fy = AT(1), fx = AT(2); \
        int k = (int)fz, j = (int)fy, i = (int)fx, at = (k * N + j) * N + i; \
        float front = MIX(EDGE_AT(0), EDGE_AT(N), fy - j), back = MIX(EDGE_AT(N * N), EDGE_AT(N * N + N), fy - j); \
        float value = MIX(front, back, fz - k), opacity = 0.1f * fminf(fmaxf(value - 0.9f, 0), 1); \
        light += through * opacity * value, through *= 1 - opacity; \
    }

RUN(float *a, float turn[3][3], float o[2 * N][2 * N])
{
    const float c = (N - 1) / 2.f;
#ifdef __CUDACC__
    EACH(y, 2 * N, x, 2 * N, {
        float light = 0, through = 1;
        for (int t = 0; t < N; t++)
            STEP(light, through);
        o[y][x] = light;
    });
#else
    ITEMS(y, 2 * N, {
        float light[2 * N], through[2 * N];
        ALONG(x, 2 * N) light[x] = 0, through[x] = 1;
        for (int t = 0; t < N; t++)
            ALONG(x, 2 * N) STEP(light[x], through[x]);
        ALONG(x, 2 * N) o[y][x] = light[x];
    });
#endif
}
