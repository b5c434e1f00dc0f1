/* A pass for each level on the way down, and one on the way up that makes two pixels at a time. */
#define TENT(row) ((row)[EDGE ? max(2 * x - 1, 0) : 2 * x - 1] + 2 * (row)[2 * x] + (row)[2 * x + 1])
#define BETWEEN(c, x) ((coarse[((c) * h + y / 2) * w + (x)] + coarse[((c) * h + min((y + 1) / 2, h - 1)) * w + (x)]) / 2)
#define FINE(c, i) fine[((c) * 2 * h + y) * 2 * w + 2 * x + (i)]
#define FILLED(c, i) (FINE(c, i) + (1 - FINE(3, i)) * (BETWEEN(c, x) + BETWEEN(c, EDGE ? min(x + (i), w - 1) : x + (i))) / 2)

RUN(float *a, float o[3][H][W])
{
    SCRATCH(float, levels, 5, [H * W]);
    SCRATCH(float, filled, 4, [H * W]);
    for (int j = 0; j < 5; j++) {
        float *fine = j ? levels[j - 1] : a, *coarse = levels[j];
        int h = H >> (j + 1), w = W >> (j + 1);
        STENCIL(row, 4 * h, x, w, 1, {
            const float *middle = fine + 4 * row * w, *above = row % h ? middle - 2 * w : middle;
            coarse[row * w + x] = (TENT(above) + 2 * TENT(middle) + TENT(middle + 2 * w)) / 16;
        });
    }
    for (int j = 4; j > 0; j--) {
        float *fine = levels[j - 1], *coarse = j == 4 ? levels[4] : filled[j], *to = filled[j - 1];
        int h = H >> (j + 1), w = W >> (j + 1);
        STENCIL(row, 8 * h, x, w, 1, {
            int c = row / (2 * h), y = row % (2 * h);
            float left = FILLED(c, 0), right = FILLED(c, 1);
            to[(row * w + x) * 2] = left, to[(row * w + x) * 2 + 1] = right;
        });
    }
    float *fine = a, *coarse = filled[0];
    enum { h = H / 2, w = W / 2 };
    STENCIL(y, H, x, w, 1, {
        float left = 1 / FILLED(3, 0), right = 1 / FILLED(3, 1);
        TAPS(c, 0, 3) {
            float first = left * FILLED(c, 0), second = right * FILLED(c, 1);
            o[c][y][2 * x] = first, o[c][y][2 * x + 1] = second;
        }
    });
}
