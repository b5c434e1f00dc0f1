/* Three passes a step, with each sum in the pass that makes its terms. */
RUN(float a[H][W], float u[H][W])
{
    SCRATCH(float, r, H, [W]);
    SCRATCH(float, p, H, [W]);
    SCRATCH(float, Ap, H, [W]);
    SCRATCH(double, sums, 3, );
    SUM(sums, y, H, x, W, 0, u[y][x] = 0, r[y][x] = p[y][x] = a[y][x], sum += a[y][x] * a[y][x]);
    for (int s = 0; s < 30; s++) {
        double *e = sums + s % 2, *e2 = sums + 1 - s % 2, *c = sums + 2;
        SUM(c, y, H, x, W, 1, {
            float here = p[y][x], product = 4.1f * here - AROUND(ZEROED, p);
            Ap[y][x] = product, sum += here * product;
        });
        SUM(e2, y, H, x, W, 0, {
            float rate = (float)*e / (float)*c, left = r[y][x] - rate * Ap[y][x];
            u[y][x] += rate * p[y][x], r[y][x] = left, sum += left * left;
        });
        EACH(y, H, x, W, p[y][x] = r[y][x] + (float)*e2 / (float)*e * p[y][x]);
    }
}
