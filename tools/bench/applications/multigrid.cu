/* A pass for each level on the way down, and two on the way up. */
#define AT(a, y, x) ((float)(((unsigned)(y) < (unsigned)h) & (!EDGE | ((unsigned)(x) < (unsigned)w))) * a[CLAMP(y, h) * w + (EDGE ? CLAMP(x, w) : (x))])
#define BLUR(a, y, x) (0.2f * (AT(a, y, x) + AT(a, y - 1, x) + AT(a, y + 1, x) + AT(a, y, x - 1) + AT(a, y, x + 1)))

RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, fs, 4, [H * W / 4]);
    SCRATCH(float, e, H * W / 4, );
    SCRATCH(float, v, H * W, );
    for (int j = 0; j < 4; j++) {
        float *f = j ? fs[j - 1] : a[0], *coarse = fs[j];
        int h = H >> j, w = W >> j;
        STENCIL(y, h / 2, x, w / 2, 1,
                coarse[y * (w / 2) + x] = BLUR(f, 2 * y, 2 * x) + BLUR(f, 2 * y, 2 * x + 1) + BLUR(f, 2 * y + 1, 2 * x) + BLUR(f, 2 * y + 1, 2 * x + 1));
    }
    LINE(i, H * W / 256, e[i] = 0.2f * fs[3][i]);
    for (int j = 3; j >= 0; j--) {
        float *f = j ? fs[j - 1] : a[0], *to = j ? e : o[0];
        int h = H >> j, w = W >> j;
        EACH(y, h, x, w / 2, TAPS(i, 0, 2) v[y * w + 2 * x + i] = 0.2f * f[y * w + 2 * x + i] + e[y / 2 * (w / 2) + x]);
        STENCIL(y, h, x, w, 1, to[y * w + x] = BLUR(v, y, x) + 0.2f * f[y * w + x]);
    }
}
