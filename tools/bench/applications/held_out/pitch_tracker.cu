/* A pass for the differences, in which a core keeps 64 lags in registers, and one that walks along each frame's lags. */
RUN(float *a, float *o)
{
    SCRATCH(float, d, FRAMES, [256]);
#ifdef __CUDACC__
    EACH(f, FRAMES, k, 256, {
        const float *frame = a + 256 * f;
        float total = 0;
        for (int t = 0; t < 512; t++)
            total += (frame[t] - frame[t + k + 1]) * (frame[t] - frame[t + k + 1]);
        d[f][k] = total;
    });
#else
    ITEMS(job, FRAMES * 4, {
        const float *frame = a + job / 4 * 256, *later = frame + job % 4 * 64 + 1;
        float totals[64] = {0};
        for (int t = 0; t < 512; t++)
            _Pragma("omp simd") for (int k = 0; k < 64; k++) totals[k] += (frame[t] - later[t + k]) * (frame[t] - later[t + k]);
        memcpy(d[job / 4] + job % 4 * 64, totals, sizeof totals);
    });
#endif
    ITEMS(f, FRAMES, {
        float running = d[f][0] + d[f][1], before = 1, here = 2 * d[f][1] / running, least = 1e30f, period = 1;
        for (int k = 1; k < 255 && least > -1; k++) {
            running += d[f][k + 1];
            float after = d[f][k + 1] * (k + 2) / running, score = here < 0.15f && here <= after ? -1 : here;
            if (score < least)
                least = score, period = k + 1 + (before - after) / (2 * (before - 2 * here + after));
            before = here, here = after;
        }
        o[f] = 16000 / period;
    });
}
