/* A thread follows one track to its end, and a core 256 side by side. */
#ifdef __CUDACC__
#define LANES 1
#define EVERY(b) for (int b = 0; b < LANES; b++)
#else
#define LANES 256
#define EVERY(b) _Pragma("GCC ivdep") for (int b = 0; b < min(LANES, N - LANES * batch); b++)
#endif
#define SQUARE(j, k) TAPS(j, 0, 3) TAPS(k, 0, 3)

RUN(float readings[LENGTH][N], float variances[LENGTH][N], float motion[3][3], float o[LENGTH][N])
{
    ITEMS(batch, (N + LANES - 1) / LANES, {
        float f[3][3], state[3][LANES] = {0}, p[3][3][LANES];
        SQUARE(j, k) {
            f[j][k] = motion[j][k];
            EVERY(b) p[j][k][b] = j == k;
        }
        for (int t = 0; t < LENGTH; t++)
            EVERY(b) {
                int i = LANES * batch + b;
                float guess[3], moved[3][3], spread[3][3];
                TAPS(j, 0, 3) guess[j] = f[j][0] * state[0][b] + f[j][1] * state[1][b] + f[j][2] * state[2][b];
                SQUARE(j, k) moved[j][k] = f[j][0] * p[0][k][b] + f[j][1] * p[1][k][b] + f[j][2] * p[2][k][b];
                SQUARE(j, k) spread[j][k] = moved[j][0] * f[k][0] + moved[j][1] * f[k][1] + moved[j][2] * f[k][2] + 0.01f * (j == k);
                float scale = 1 / (spread[0][0] + variances[t][i]), miss = readings[t][i] - guess[0];
                TAPS(j, 0, 3) state[j][b] = guess[j] + spread[j][0] * scale * miss;
                SQUARE(j, k) p[j][k][b] = spread[j][k] - spread[j][0] * scale * spread[0][k];
                o[t][i] = state[0][b];
            }
    });
}
