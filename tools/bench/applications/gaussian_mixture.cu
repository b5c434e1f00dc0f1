/* With the coordinates apart, a pass a step for the memberships and one for the moments of each part of the points. */
enum { SHARE = 8192, PARTS = (N + SHARE - 1) / SHARE };

RUN(float p[N][4], float means[8][4])
{
    SCRATCH(float, q, 4, [N]);
    SCRATCH(float, belongs, 8, [N]);
    SCRATCH(float, parts, 8 * 9, [PARTS]);
    SCRATCH(float, moments, 8 * 9, ); /* four first, four second, and the count */
    SCRATCH(float, sharpness, 8, [4]);
    SCRATCH(float, base, 8, );
    LINE(i, N, TAPS(c, 0, 4) q[c][i] = p[i][c]);
    EACH(k, 8, c, 4, means[k][c] = p[k][c], sharpness[k][c] = 0.5f, base[k] = 0);
    for (int s = 0; s < 4; s++) {
        BY_ROW(part, PARTS, ALONG(at, min(SHARE, N - part * SHARE)) {
            int i = part * SHARE + at;
            float odds[8], top = -1e30f, total = 0;
            TAPS(k, 0, 8) {
                odds[k] = base[k];
                TAPS(c, 0, 4) odds[k] -= (q[c][i] - means[k][c]) * (q[c][i] - means[k][c]) * sharpness[k][c];
                top = fmaxf(top, odds[k]);
            }
            TAPS(k, 0, 8) total += odds[k] = expf(odds[k] - top);
            float scale = 1 / total;
            TAPS(k, 0, 8) belongs[k][i] = odds[k] * scale;
        });
        BY_ROW(job, PARTS * 8, {
            int part = job / 8, k = job % 8;
            float sums[9] = {0};
            ALONG(at, min(SHARE, N - part * SHARE)) {
                int i = part * SHARE + at;
                TAPS(c, 0, 4) sums[c] += belongs[k][i] * q[c][i], sums[4 + c] += belongs[k][i] * q[c][i] * q[c][i];
                sums[8] += belongs[k][i];
            }
            TAPS(c, 0, 9) parts[9 * k + c][part] = TOTAL(sums[c]);
        });
        BY_ROW(j, 8 * 9, {
            float total = 0;
            ALONG(part, PARTS) total += parts[j][part];
            moments[j] = TOTAL(total);
        });
        ITEMS(k, 8, {
            float count = moments[9 * k + 8];
            base[k] = logf(count / N);
            TAPS(c, 0, 4) {
                float mean = moments[9 * k + c] / count, variance = moments[9 * k + 4 + c] / count - mean * mean + 0.01f;
                means[k][c] = mean, sharpness[k][c] = 0.5f / variance, base[k] -= logf(variance) / 2;
            }
        });
    }
}
