/* Two walks through time: for the normals and the slope, and for the residuals. A thread takes one place, and a core 512 side by side. */
#ifdef __CUDACC__
#define LANES 1
#define EVERY(b) TAPS(b, 0, 1)
#define MONTHS(m) TAPS(m, 0, 12)
#else
#define LANES 512
#define EVERY(b) ALONG(b, min(LANES, H * W - first))
#define MONTHS(m) for (int m = 0; m < 12; m++)
#endif

RUN(float a[30][12][H * W], float *o)
{
    ITEMS(batch, (H * W + LANES - 1) / LANES, {
        int first = LANES * batch;
        float normal[12][LANES] = {0}, slope[LANES] = {0}, scatter[LANES] = {0}, lagged[LANES] = {0}, before[LANES] = {0};
        float span = 360 * (360 * 360 - 1) / 12;
        for (int year = 0; year < 30; year++)
            MONTHS(m) EVERY(b) {
                float value = a[year][m][first + b];
                normal[m][b] += value * (1.f / 30), slope[b] += value * (12 * (year - 14.5f) / span);
            }
        for (int year = 0; year < 30; year++)
            MONTHS(m) EVERY(b) {
                float residual = a[year][m][first + b] - normal[m][b] - slope[b] * (12 * year + m - 179.5f);
                scatter[b] += residual * residual, lagged[b] += residual * before[b], before[b] = residual;
            }
        EVERY(b) {
            float independent = 360 * (scatter[b] - lagged[b]) / (scatter[b] + lagged[b]);
            o[first + b] = slope[b] * sqrtf((independent - 2) * span / scatter[b]);
        }
    });
}
