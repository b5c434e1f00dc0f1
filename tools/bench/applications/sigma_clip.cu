/* One pass, in which a pixel's values are read once: into a thread's registers, or a stretch of them into the cache. */
#ifdef __CUDACC__
#define STRETCH 1
#define STRETCHES EACH
#else
#define STRETCH 256
#define STRETCHES(y, h, part, parts, ...) ITEMS(y, h, for (int part = 0; part < (parts); part++) __VA_ARGS__)
#endif
#define PIXELS(i) for (int i = 0; i < (STRETCH > 1 ? min(STRETCH, W - x) : 1); i++)

RUN(unsigned short a[24][H][W], float dark[H][W], float flat[H][W], float o[H][W])
{
    STRETCHES(y, H, part, (W + STRETCH - 1) / STRETCH, {
        int x = part * STRETCH;
        float values[24][STRETCH], gain[STRETCH], mean[STRETCH], limit[STRETCH];
        PIXELS(i) gain[i] = 1 / flat[y][x + i], mean[i] = 0, limit[i] = 1e30f;
        TAPS(f, 0, 24) PIXELS(i) values[f][i] = (a[f][y][x + i] - dark[y][x + i]) * gain[i];
        TAPS(round, 0, 3) PIXELS(i) {
            int count = 0;
            float total = 0, squares = 0;
            TAPS(f, 0, 24) {
                int kept = fabsf(values[f][i] - mean[i]) <= limit[i];
                float value = kept ? values[f][i] : 0;
                count += kept, total += value, squares += value * value;
            }
            mean[i] = total / count, limit[i] = 2 * sqrtf(fmaxf(squares / count - mean[i] * mean[i], 0));
        }
        PIXELS(i) o[y][x + i] = mean[i];
    });
}
