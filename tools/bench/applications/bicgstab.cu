/* A pass for each update and each sum, joined where one needs only the other's own element. s takes the place of r. */
#define APPLIED(a) (5 * a[y][x] - 1.3f * ZEROED(a, y, x - 1) - ZEROED(a, y, x + 1) - 1.2f * ZEROED(a, y - 1, x) - ZEROED(a, y + 1, x))
#define ALPHA ((float)rho[k] / (float)*along)
#define OMEGA ((float)*above / (float)*below)

RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, r, H, [W]);
    SCRATCH(float, p, H, [W]);
    SCRATCH(float, v, H, [W]);
    SCRATCH(float, t, H, [W]);
    SCRATCH(double, rho, 9, );
    SCRATCH(double, along, 1, );
    SCRATCH(double, above, 1, );
    SCRATCH(double, below, 1, );
    SUM(rho, y, H, x, W, 0, float own = a[y][x]; r[y][x] = p[y][x] = own, o[y][x] = 0, sum += own * own);
    for (int k = 0; k < 8; k++) {
        SUM(along, y, H, x, W, 1, float value = APPLIED(p); sum += a[y][x] * value, v[y][x] = value);
        EACH(y, H, x, W, r[y][x] -= ALPHA * v[y][x]);
        SUM(above, y, H, x, W, 1, float value = APPLIED(r); sum += r[y][x] * value, t[y][x] = value);
        SUM(below, y, H, x, W, 0, sum += t[y][x] * t[y][x]);
        SUM(rho + k + 1, y, H, x, W, 0, {
            float s = r[y][x], left = s - OMEGA * t[y][x], better = o[y][x] + ALPHA * p[y][x] + OMEGA * s;
            sum += a[y][x] * left, o[y][x] = better, r[y][x] = left;
        });
        EACH(y, H, x, W, p[y][x] = r[y][x] + (float)rho[k + 1] / (float)rho[k] * ALPHA / OMEGA * (p[y][x] - OMEGA * v[y][x]));
    }
}
