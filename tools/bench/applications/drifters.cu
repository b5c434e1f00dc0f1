/* A pass a step, for all four stages. */
FUNCTION float between(const float *a, int at, float down, float across)
{
    float upper = a[at] + across * (a[at + 2] - a[at]), lower = a[at + 512] + across * (a[at + 514] - a[at + 512]);
    return upper + down * (lower - upper);
}

RUN(float places[N][2], float *currents, float o[N][2])
{
    for (int s = 0; s < 3; s++) {
        float(*p)[2] = s ? o : places;
        LINE(n, N, {
            float y0 = p[n][0], x0 = p[n][1], v = 0, u = 0, down = 0, across = 0;
            TAPS(stage, 0, 4) {
                float ahead = stage == 3 ? 1 : 0.5f, share = stage % 3 ? 1.f / 3 : 1.f / 6;
                float y = fminf(fmaxf(y0 + ahead * v, 0), 255), x = fminf(fmaxf(x0 + ahead * u, 0), 255);
                int j = min((int)y, 254), i = min((int)x, 254), at = 512 * j + 2 * i;
                v = between(currents, at, y - j, x - i), u = between(currents, at + 1, y - j, x - i);
                down += share * v, across += share * u;
            }
            o[n][0] = y0 + down, o[n][1] = x0 + across;
        });
    }
}
