/* A pass for each step. Windows are taken one axis at a time, and totals first for each row. */
#define ERODE(type, LESS, plane, spare) \
    EACH(y, H, x, W, type low = plane[y][x]; TAPS(k, -7, 8) low = LESS(low, CLAMPED(plane, y + k, x)); spare[y][x] = low); \
    STENCIL(y, H, x, W, 7, type low = spare[y][x]; TAPS(k, -7, 8) low = LESS(low, CLAMPED(spare, y, x + k)); plane[y][x] = low)

RUN(unsigned char a[H][W][3], unsigned char o[H][W][3])
{
    SCRATCH(unsigned char, dark, H, [W]);
    SCRATCH(unsigned char, bytes, H, [W]);
    SCRATCH(float, veil, H, [W]);
    SCRATCH(float, floats, H, [W]);
    SCRATCH(float, rows, 4, [H]);
    SCRATCH(float, top, 1, );
    SCRATCH(float, air, 3, );
    EACH(y, H, x, W, dark[y][x] = min(min(a[y][x][0], a[y][x][1]), a[y][x][2]));
    ERODE(unsigned char, min, dark, bytes);
    BY_ROW(y, H, {
        int most = 0;
        ALONG(x, W) most = max(most, dark[y][x]);
        rows[0][y] = GREATEST(most);
    });
    BY_ROW(once, 1, {
        float most = 0;
        ALONG(y, H) most = fmaxf(most, rows[0][y]);
        *top = GREATEST(most);
    });
    BY_ROW(y, H, {
        int level = 9 * (int)*top, red = 0, green = 0, blue = 0, count = 0;
        ALONG(x, W) {
            int hazy = 10 * dark[y][x] >= level;
            red += hazy * a[y][x][0], green += hazy * a[y][x][1], blue += hazy * a[y][x][2], count += hazy;
        }
        rows[0][y] = TOTAL(red), rows[1][y] = TOTAL(green), rows[2][y] = TOTAL(blue), rows[3][y] = TOTAL(count);
    });
    BY_ROW(c, 3, {
        float total = 0, count = 0;
        ALONG(y, H) total += rows[c][y], count += rows[3][y];
        total = TOTAL(total);
        air[c] = total / TOTAL(count);
    });
    EACH(y, H, x, W, veil[y][x] = fminf(fminf(a[y][x][0] / air[0], a[y][x][1] / air[1]), a[y][x][2] / air[2]));
    ERODE(float, fminf, veil, floats);
    EACH(y, H, x, W, {
        float gain = 1 / fmaxf(1 - 0.95f * veil[y][x], 0.1f);
        TAPS(c, 0, 3) o[y][x][c] = (int)(fminf(fmaxf((a[y][x][c] - air[c]) * gain + air[c], 0), 255) + 0.5f);
    });
}
