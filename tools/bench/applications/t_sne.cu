/* Two passes over the pairs a step, with the coordinates apart: one for the total, and one for the pulls. */
#define PAIR float dx = x - q[0][j], dy = y - q[1][j], close = 1 / (1 + dx * dx + dy * dy)

RUN(float start[N][2], float affinity[N][N], float o[N][2])
{
    SCRATCH(float, q, 2, [N]);
    SCRATCH(double, total, 1, );
    for (int s = 0; s < 5; s++) {
        float(*p)[2] = s ? o : start;
        EACH(axis, 2, i, N, q[axis][i] = p[i][axis]);
        SUM(total, i, N, j, N, 0, float x = q[0][i], y = q[1][i]; PAIR; sum += close);
        BY_ROW(i, N, {
            float x = q[0][i], y = q[1][i], scale = 1 / (float)(*total - N), across = 0, down = 0;
            ALONG(j, N) {
                PAIR;
                float strength = (affinity[i][j] - close * scale) * close;
                across += strength * dx, down += strength * dy;
            }
            o[i][0] = x - N * TOTAL(across), o[i][1] = y - N * TOTAL(down);
        });
    }
}
