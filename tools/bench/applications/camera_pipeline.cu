/* A pass each for hot pixels, colour, the curve and sharpening. Between them the colours lie in planes. */
#define MIRROR(i, n) ((n) - 1 - abs((n) - 1 - abs(i)))
#define AT(a, dy, dx) a[MIRROR(y + (dy), H)][EDGE ? MIRROR(x + (dx), W) : x + (dx)]
#define BELL(dx) (CLAMPED(toned[c], y - 1, x + (dx)) + 2 * CLAMPED(toned[c], y, x + (dx)) + CLAMPED(toned[c], y + 1, x + (dx)))

RUN(unsigned short raw[H][W], int matrix[3][3], unsigned char *curve, unsigned char o[H][W][3])
{
    SCRATCH(unsigned short, a, H, [W]);
    SCRATCH(unsigned short, mixed, 3, [H][W]);
    SCRATCH(unsigned char, toned, 3, [H][W]);
    STENCIL(y, H, x, W, 2, a[y][x] = min(raw[y][x], max(max(AT(raw, -2, 0), AT(raw, 2, 0)), max(AT(raw, 0, -2), AT(raw, 0, 2)))));
    STENCIL(y, H, x, W, 2, {
        int own = a[y][x], across = AT(a, 0, -1) + AT(a, 0, 1), down = AT(a, -1, 0) + AT(a, 1, 0);
        int wide = AT(a, 0, -2) + AT(a, 0, 2), tall = AT(a, -2, 0) + AT(a, 2, 0);
        int corners = AT(a, -1, -1) + AT(a, -1, 1) + AT(a, 1, -1) + AT(a, 1, 1);
        int green = (8 * own + 4 * (across + down) - 2 * (wide + tall)) >> 4;
        int of_row = (10 * own + 8 * across - 2 * (wide + corners) + tall) >> 4;
        int of_column = (10 * own + 8 * down - 2 * (tall + corners) + wide) >> 4;
        int opposite = (12 * own + 4 * corners - 3 * (wide + tall)) >> 4;
        int on_green = -((x ^ y) & 1), low = -(y & 1); /* masks, since branches would keep the loop scalar */
        int near = (of_row & on_green) | (own & ~on_green), far = (of_column & on_green) | (opposite & ~on_green);
        int r = (far & low) | (near & ~low), g = (own & on_green) | (green & ~on_green), b = near + far - r;
        TAPS(c, 0, 3) mixed[c][y][x] = CLAMP((r * matrix[0][c] + g * matrix[1][c] + b * matrix[2][c]) >> 8, 1024);
    });
    EACH(y, H, x, W, TAPS(c, 0, 3) toned[c][y][x] = curve[mixed[c][y][x]]);
    STENCIL(y, H, x, W, 1, TAPS(c, 0, 3) o[y][x][c] = CLAMP(2 * toned[c][y][x] - ((BELL(-1) + 2 * BELL(0) + BELL(1)) >> 4), 256));
}
