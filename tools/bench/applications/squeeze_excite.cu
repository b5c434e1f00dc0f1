/* A pass for the means, a small one for the hidden layer, and one that finds each plane's gain and applies it. */
RUN(float a[N * 128][H * W], float shortcut[N * 128][H * W], float narrow[128][8], float widen[8][128], float o[N * 128][H * W])
{
    SCRATCH(float, means, N * 128, );
    SCRATCH(float, hidden, N, [8]);
    BY_ROW(plane, N * 128, {
        float total = 0;
        ALONG(x, H * W) total += a[plane][x];
        means[plane] = TOTAL(total) / (H * W);
    });
    EACH(i, N, k, 8, {
        float total = 0;
        for (int c = 0; c < 128; c++)
            total += means[128 * i + c] * narrow[c][k];
        hidden[i][k] = fmaxf(total, 0);
    });
    BY_ROW(plane, N * 128, {
        float score = 0;
        TAPS(k, 0, 8) score += hidden[plane / 128][k] * widen[k][plane % 128];
        float gain = 1 / (1 + expf(-score));
        ALONG(x, H * W) o[plane][x] = fmaxf(a[plane][x] * gain + shortcut[plane][x], 0);
    });
}
