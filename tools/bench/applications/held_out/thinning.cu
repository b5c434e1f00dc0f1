/* A pass for each side, between two copies that have a rim of zeros. The last writes the output. */
typedef unsigned char byte;
enum { PITCH = (W + 2 + 63) / 64 * 64 };

FUNCTION byte peeled(byte (*p)[PITCH], int y, int x, int side)
{
    byte north = p[y][x + 1], ne = p[y][x + 2], east = p[y + 1][x + 2], se = p[y + 2][x + 2];
    byte south = p[y + 2][x + 1], sw = p[y + 2][x], west = p[y + 1][x], nw = p[y][x];
    byte around = north + ne + east + se + south + sw + west + nw;
    byte rises = (~north & ne) + (~ne & east) + (~east & se) + (~se & south) + (~south & sw) + (~sw & west) + (~west & nw) + (~nw & north);
    byte inside = side ? north & west & (east | south) : east & south & (north | west);
    return p[y + 1][x + 1] & ((around < 2) | (around > 6) | (rises != 1) | inside);
}

RUN(byte a[H][W], byte o[H][W])
{
    SCRATCH(byte, even, H + 2, [PITCH]);
    SCRATCH(byte, odd, H + 2, [PITCH]);
    EACH(end, 2, x, W + 2, even[end * (H + 1)][x] = odd[end * (H + 1)][x] = 0);
    EACH(end, 2, y, H + 2, even[y][end * (W + 1)] = odd[y][end * (W + 1)] = 0);
    EACH(y, H, x, W, even[y + 1][x + 1] = a[y][x]);
    for (int s = 0; s < 6; s++) {
        EACH(y, H, x, W, odd[y + 1][x + 1] = peeled(even, y, x, 0));
        if (s < 5) {
            EACH(y, H, x, W, even[y + 1][x + 1] = peeled(odd, y, x, 1));
        }
    }
    EACH(y, H, x, W, o[y][x] = peeled(odd, y, x, 1));
}
