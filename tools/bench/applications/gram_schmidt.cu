/* For each vector, a pass for its products with itself and the rest, in parts, and one to subtract. Lengths are set last. */
enum { SHARE = 4096, PARTS = (N + SHARE - 1) / SHARE };

RUN(float a[16][N], float o[16][N])
{
    SCRATCH(float, parts, 16, [PARTS]);
    SCRATCH(float, products, 16, [16]);
    for (int k = 0; k < 16; k++) {
        float(*rest)[N] = k ? o : a;
        int count = 16 - k;
        BY_ROW(job, PARTS * count, {
            int part = job / count, j = k + job % count;
            float total = 0;
            ALONG(i, min(SHARE, N - part * SHARE)) total += rest[k][part * SHARE + i] * rest[j][part * SHARE + i];
            parts[j][part] = TOTAL(total);
        });
        BY_ROW(j, count, {
            float total = 0;
            ALONG(part, PARTS) total += parts[k + j][part];
            products[k][k + j] = TOTAL(total);
        });
        if (count > 1) {
            BY_ROW(job, PARTS * (count - 1), {
                int part = job / (count - 1), j = k + 1 + job % (count - 1);
                float along = products[k][j] / products[k][k];
                ALONG(i, min(SHARE, N - part * SHARE)) o[j][part * SHARE + i] = rest[j][part * SHARE + i] - along * rest[k][part * SHARE + i];
            });
        }
    }
    EACH(k, 16, i, N, o[k][i] = (k ? o : a)[k][i] * rsqrtf(products[k][k]));
}
