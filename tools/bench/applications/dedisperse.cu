/* A pass each to whiten, to sum and to match. A core adds a part of eight channels to every trial while it is in the cache. */
enum { SUMS = LENGTH + 7, SAMPLES = SUMS + 512, SHARE = 512, PARTS = (SUMS + SHARE - 1) / SHARE };

RUN(unsigned char a[256][SAMPLES], int delays[TRIALS][256], float o[TRIALS][LENGTH])
{
    SCRATCH(float, white, 256, [SHARE * PARTS + 528]);
    SCRATCH(float, series, TRIALS, [SHARE * PARTS + 16]);
    BY_ROW(c, 256, {
        float total = 0, squares = 0;
        ALONG(t, SAMPLES) total += a[c][t];
        float level = TOTAL(total) / SAMPLES;
        ALONG(t, SAMPLES) squares += (a[c][t] - level) * (a[c][t] - level);
        float scale = rsqrtf(TOTAL(squares) / SAMPLES) / 16;
        ALONG(t, SAMPLES) white[c][t] = (a[c][t] - level) * scale;
        ALONG(t, SHARE * PARTS - SUMS) white[c][SAMPLES + t] = 0;
    });
#ifdef __CUDACC__
    EACH(job, PARTS * TRIALS, i, SHARE, {
        int k = job % TRIALS, t = job / TRIALS * SHARE + i;
        float total = 0;
        for (int c = 0; c < 256; c++)
            total += white[c][t + delays[k][c]];
        series[k][t] = total;
    });
#else
    ITEMS(part, PARTS, {
        int first = part * SHARE;
        for (int k = 0; k < TRIALS; k++)
            ALONG(i, SHARE) series[k][first + i] = 0;
        for (int group = 0; group < 256; group += 8)
            for (int k = 0; k < TRIALS; k++) {
                const float *from[8];
                TAPS(c, 0, 8) from[c] = white[group + c] + first + delays[k][group + c];
                ALONG(i, SHARE) TAPS(c, 0, 8) series[k][first + i] += from[c][i];
            }
    });
#endif
    EACH(k, TRIALS, t, LENGTH, {
        const float *s = series[k];
        float two = s[t] + s[t + 1], four = two + s[t + 2] + s[t + 3], eight = four + s[t + 4] + s[t + 5] + s[t + 6] + s[t + 7];
        o[k][t] = fmaxf(fmaxf(s[t], 0.70710678f * two), fmaxf(0.5f * four, 0.35355339f * eight));
    });
}
