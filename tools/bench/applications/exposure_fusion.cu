/* A pass for the shares, two for each level of each pyramid, and one for each level on the way up, by pairs of pixels. */
#define BELL(k) ((k) == 0 ? 0.375f : (k) * (k) == 1 ? 0.25f : 0.0625f)

/* Three planes, to h by w. */
static void halve(const float *from, float *rows, float *to, int h, int w)
{
    EACH(row, 3 * h, x, 2 * w, {
        float total = 0;
        TAPS(k, -2, 3) total += BELL(k) * from[(row / h * 2 * h + CLAMP(row % h * 2 + k, 2 * h)) * 2 * w + x];
        rows[row * 2 * w + x] = total;
    });
    STENCIL(row, 3 * h, x, w, 1, {
        float total = 0;
        TAPS(k, -2, 3) total += BELL(k) * rows[row * 2 * w + (EDGE ? CLAMP(2 * x + k, 2 * w) : 2 * x + k)];
        to[row * w + x] = total;
    });
}

/* A plane of h by w, at row y / 2 and between two columns. */
FUNCTION float enlarged(const float *small, int h, int w, int y, int left, int right)
{
    const float *top = small + y / 2 * w, *bottom = small + min((y + 1) / 2, h - 1) * w;
    return (top[left] + top[right] + bottom[left] + bottom[right]) / 4;
}

RUN(float a[3][H][W], float o[H][W])
{
    SCRATCH(float, first, 3, [H][W]);
    SCRATCH(float, rows, 3 * H * W / 2, );
    SCRATCH(float, levels, 12, [3 * H * W / 4]);
    float *gs[5] = {a[0][0]}, *shares[5] = {first[0][0]}, *fused[5] = {o[0]};
    STENCIL(y, H, x, W, 1, {
#define MERIT(p) ((fabsf(AROUND(CLAMPED, p) - 4 * p[y][x]) + 0.01f) * expf(-12.5f * (p[y][x] - 0.5f) * (p[y][x] - 0.5f)))
        float dark = MERIT(a[0]), middle = MERIT(a[1]), bright = MERIT(a[2]), scale = 1 / (dark + middle + bright);
        first[0][y][x] = dark * scale, first[1][y][x] = middle * scale, first[2][y][x] = bright * scale;
    });
    for (int j = 1; j < 5; j++) {
        gs[j] = levels[j - 1], shares[j] = levels[j + 3], fused[j] = levels[j + 7];
        halve(gs[j - 1], rows, gs[j], H >> j, W >> j);
        halve(shares[j - 1], rows, shares[j], H >> j, W >> j);
    }
    for (int j = 4; j >= 0; j--) {
        float *g = gs[j], *share = shares[j], *to = fused[j], *coarse = gs[min(j + 1, 4)], *below = fused[min(j + 1, 4)];
        int h = H >> j, w = W >> j, n = h * w;
        if (j == 4) {
            LINE(i, n, to[i] = share[i] * g[i] + share[n + i] * g[n + i] + share[2 * n + i] * g[2 * n + i]);
            continue;
        }
        STENCIL(y, h, x, w / 2, 1, TAPS(i, 0, 2) {
            int at = y * w + 2 * x + i, right = EDGE ? min(x + i, w / 2 - 1) : x + i;
            float total = enlarged(below, h / 2, w / 2, y, x, right);
            TAPS(k, 0, 3) total += share[k * n + at] * (g[k * n + at] - enlarged(coarse + k * (n / 4), h / 2, w / 2, y, x, right));
            to[at] = total;
        });
    }
}
