/* A pass down the columns, and one along the rows that also sums. */
RUN(float a[H][W], float b[H][W], float *o)
{
    SCRATCH(float, t, 4, [H][W]);
    SCRATCH(double, total, 1, );
    EACH(y, H, x, W, {
        float sa = 0, sb = 0, squares = 0, products = 0;
        TAPS(j, -3, 4) {
            float p = a[CLAMP(y + j, H)][x], q = b[CLAMP(y + j, H)][x];
            sa += p, sb += q, squares += p * p + q * q, products += p * q;
        }
        t[0][y][x] = sa / 49, t[1][y][x] = sb / 49, t[2][y][x] = squares / 49, t[3][y][x] = products / 49;
    });
    SUM(total, y, H, x, W, 3, {
        float p = 0, q = 0, squares = 0, products = 0;
        TAPS(i, -3, 4) {
            p += CLAMPED(t[0], y, x + i), q += CLAMPED(t[1], y, x + i);
            squares += CLAMPED(t[2], y, x + i), products += CLAMPED(t[3], y, x + i);
        }
        sum += (2 * p * q + 1e-4f) * (2 * (products - p * q) + 9e-4f) / ((p * p + q * q + 1e-4f) * (squares - p * p - q * q + 9e-4f));
    });
    LINE(i, 1, o[i] = *total / H / W);
}
