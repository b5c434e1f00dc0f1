/* One row of the table is kept. A thread fills it for one series, and a core for 64 side by side. */
#ifdef __CUDACC__
#define LANES 1
#define CELLS(j) TAPS(j, 0, 64)
#else
#define LANES 64
#define CELLS(j) for (int j = 0; j < 64; j++)
#endif
#define EVERY(b) for (int b = 0; b < LANES; b++)

RUN(float a[N][64], float *query, float *o)
{
    ITEMS(batch, (N + LANES - 1) / LANES, {
        float series[64][LANES], row[64][LANES], left[LANES], corner[LANES];
        EVERY(b) CELLS(j) series[j][b] = a[min(LANES * batch + b, N - 1)][j], row[j][b] = 1e30f;
        for (int t = 0; t < 48; t++) {
            float wanted = query[t];
            EVERY(b) left[b] = 1e30f, corner[b] = t ? 1e30f : 0;
            CELLS(j) EVERY(b) {
                float miss = series[j][b] - wanted, above = row[j][b];
                row[j][b] = left[b] = miss * miss + fminf(left[b], fminf(corner[b], above));
                corner[b] = above;
            }
        }
        EVERY(b) o[min(LANES * batch + b, N - 1)] = sqrtf(row[63][b]);
    });
}
