/* A pass for the sums down the columns, and one for the window of each pixel, tap by tap. */
RUN(float a[H][W], float *pattern, float o[H - 10][W - 10])
{
    SCRATCH(float, unit, 121, );
    SCRATCH(float, t, 2, [H - 10][W]);
    BY_ROW(once, 1, {
        float total = 0, squares = 0;
        ALONG(k, 121) total += pattern[k];
        float centre = TOTAL(total) / 121;
        ALONG(k, 121) squares += (pattern[k] - centre) * (pattern[k] - centre);
        float scale = rsqrtf(TOTAL(squares));
        ALONG(k, 121) unit[k] = (pattern[k] - centre) * scale;
    });
    EACH(y, H - 10, x, W, {
        float total = 0, squares = 0;
        TAPS(j, 0, 11) total += a[y + j][x], squares += a[y + j][x] * a[y + j][x];
        t[0][y][x] = total, t[1][y][x] = squares;
    });
    EACH(y, H - 10, x, W - 10, {
        float alike = 0, total = 0, squares = 0;
        TAPS(j, 0, 11) TAPS(i, 0, 11) alike += a[y + j][x + i] * unit[11 * j + i];
        TAPS(i, 0, 11) total += t[0][y][x + i], squares += t[1][y][x + i];
        o[y][x] = alike * rsqrtf(squares - total * total * (1 / 121.f));
    });
}
