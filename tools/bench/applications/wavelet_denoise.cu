/* A pass for each level on the way down, which makes all four bands, and one on the way up, which makes four pixels. */
#define LOW(k) ((k) == 0 ? 0.48296291f : (k) == 1 ? 0.8365163f : (k) == 2 ? 0.22414387f : -0.12940952f)
#define BANK(b, k) ((b) ? ((k) % 2 ? -1 : 1) * LOW(3 - (k)) : LOW(k))
#define SHRUNK(value) ((value) - fminf(fmaxf(value, -0.2f), 0.2f))
#define BAND(c, b, y, x) bands[((2 * (c) + (b)) * h + (y)) * w + (x)]

RUN(float *a, float *o)
{
    SCRATCH(float, levels, 3, [H * W]);
    for (int j = 0; j < 3; j++) {
        float *fine = j ? levels[j - 1] : a, *bands = levels[j];
        int h = H >> (j + 1), w = W >> (j + 1);
        STENCIL(y, h, x, w, 1, {
            float smooth = 0, across = 0, down = 0, both = 0;
            TAPS(i, 0, 4) {
                float low = 0, high = 0;
                TAPS(k, 0, 4) {
                    float value = fine[WRAP(2 * y + k, 2 * h) * 2 * w + (EDGE ? WRAP(2 * x + i, 2 * w) : 2 * x + i)];
                    low += BANK(0, k) * value, high += BANK(1, k) * value;
                }
                smooth += BANK(0, i) * low, across += BANK(1, i) * low, down += BANK(0, i) * high, both += BANK(1, i) * high;
            }
            BAND(0, 0, y, x) = smooth, BAND(0, 1, y, x) = SHRUNK(across), BAND(1, 0, y, x) = SHRUNK(down), BAND(1, 1, y, x) = SHRUNK(both);
        });
    }
    for (int j = 2; j >= 0; j--) {
        float *fine = j ? levels[j - 1] : o, *bands = levels[j];
        int h = H >> (j + 1), w = W >> (j + 1);
        STENCIL(y, h, x, w, 1, {
            float first = 0, second = 0, third = 0, fourth = 0;
            TAPS(b, 0, 2) TAPS(i, 0, 2) {
                float even = 0, odd = 0;
                TAPS(c, 0, 2) TAPS(k, 0, 2) {
                    float value = BAND(c, b, WRAP(y - k, h), EDGE ? WRAP(x - i, w) : x - i);
                    even += BANK(c, 2 * k) * value, odd += BANK(c, 2 * k + 1) * value;
                }
                first += BANK(b, 2 * i) * even, second += BANK(b, 2 * i + 1) * even;
                third += BANK(b, 2 * i) * odd, fourth += BANK(b, 2 * i + 1) * odd;
            }
            float *top = fine + 4 * y * w, *bottom = top + 2 * w;
            top[2 * x] = first, top[2 * x + 1] = second, bottom[2 * x] = third, bottom[2 * x + 1] = fourth;
        });
    }
}
