/* Three passes: a padded copy with a word for each pixel, the spread and mean colour of every square, and the choice. A word
 * holds the three channels ten bits apart, so that a column of four is summed at once. */
RUN(unsigned char a[H][W][3], unsigned char o[H][W][3])
{
    SCRATCH(int, colours, H + 6, [W + 6]);
    SCRATCH(int, squares, H + 6, [W + 6]);
    SCRATCH(int, spread, H + 3, [W + 3]);
    SCRATCH(int, means, H + 3, [W + 3]);
    STENCIL(y, H + 6, x, W + 6, 3, {
        const unsigned char *pixel = CLAMPED(a, y - 3, x - 3);
        int light = pixel[0] + pixel[1] + pixel[2];
        colours[y][x] = pixel[0] | pixel[1] << 10 | pixel[2] << 20, squares[y][x] = light * light;
    });
    EACH(y, H + 3, x, W + 3, {
        int red = 0, green = 0, blue = 0, power = 0;
        TAPS(i, 0, 4) {
            int tall = 0;
            TAPS(j, 0, 4) tall += colours[y + j][x + i], power += squares[y + j][x + i];
            red += tall & 1023, green += tall >> 10 & 1023, blue += tall >> 20;
        }
        spread[y][x] = 16 * power - (red + green + blue) * (red + green + blue);
        means[y][x] = (red + 8) >> 4 | (green + 8) >> 4 << 8 | (blue + 8) >> 4 << 16;
    });
    EACH(y, H, x, W, {
        int least = spread[y][x], colour = means[y][x];
        TAPS(k, 1, 4) {
            int other = spread[y + k / 2 * 3][x + k % 2 * 3], mean = means[y + k / 2 * 3][x + k % 2 * 3];
            colour = other < least ? mean : colour, least = min(other, least);
        }
        TAPS(c, 0, 3) o[y][x][c] = colour >> 8 * c;
    });
}
