/* One pass, in which 3 x 3 pixels become 2 x 2. A thread converts those nine, and a core three whole rows. */
FUNCTION float colour(int c, int light, int blue, int red)
{
    float tint = c == 0 ? 1.793f * (red - 128) : c == 1 ? -0.213f * (blue - 128) - 0.533f * (red - 128) : 2.112f * (blue - 128);
    return fminf(fmaxf(1.164f * (light - 16) + tint, 0), 255);
}

/* Takes nine times the mean of an area. */
FUNCTION float standard(int c, float total)
{
    float mean = c == 0 ? 0.485f : c == 1 ? 0.456f : 0.406f, scale = c == 0 ? 1 / 0.229f : c == 1 ? 1 / 0.224f : 1 / 0.225f;
    return (total * (1.f / (9 * 255)) - mean) * scale;
}

#define COLOUR(y, x, pair) colour(c, luma[f][y][x], chroma[f][(y) / 2][pair][0], chroma[f][(y) / 2][pair][1])
#define SHRINK(AT) \
    TAPS(down, 0, 2) TAPS(across, 0, 2) o[f][c][2 * j + down][2 * i + across] = \
        standard(c, 4 * AT(2 * down, 2 * across) + 2 * (AT(1, 2 * across) + AT(2 * down, 1)) + AT(1, 1))

RUN(unsigned char luma[8][H][W], unsigned char chroma[8][H / 2][W / 2][2], float o[8][3][H / 3 * 2][W / 3 * 2])
{
#ifdef __CUDACC__
#define PIXEL(y, x) own[y][x][c]
    EACH(band, 8 * (H / 3), i, W / 3, {
        int f = band / (H / 3), j = band % (H / 3);
        float own[3][3][3];
        TAPS(c, 0, 3) TAPS(y, 0, 3) TAPS(x, 0, 3) own[y][x][c] = COLOUR(3 * j + y, 3 * i + x, (3 * i + x) / 2);
        TAPS(c, 0, 3) SHRINK(PIXEL);
    });
#else
#define PIXEL(y, x) rows[c][y][3 * i + x]
    ITEMS(band, 8 * (H / 3), {
        int f = band / (H / 3), j = band % (H / 3);
        float rows[3][3][W];
        for (int y = 0; y < 3; y++)
            ALONG(pair, W / 2) TAPS(c, 0, 3) TAPS(x, 0, 2) rows[c][y][2 * pair + x] = COLOUR(3 * j + y, 2 * pair + x, pair);
        for (int c = 0; c < 3; c++)
            ALONG(i, W / 3) SHRINK(PIXEL);
    });
#endif
}
