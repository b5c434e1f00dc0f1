/* The picture is a ninth plane of the pyramid. Details are worked out only for the two planes that are chosen. */
#define DOWN(row) (row[EDGE ? max(2 * x - 1, 0) : 2 * x - 1] + 3 * (row[2 * x] + row[2 * x + 1]) + \
                   row[EDGE ? min(2 * x + 2, 2 * w - 1) : 2 * x + 2])

FUNCTION float enlarged(const float *small, int plane, int h, int w, int y, int x)
{
    int y0 = y / 2 * w + plane * h * w, y1 = CLAMP(y / 2 + y % 2 * 2 - 1, h) * w + plane * h * w;
    int x0 = x >> 1, x1 = CLAMP(x0 + (x & 1) * 2 - 1, w);
    return (9 * small[y0 + x0] + 3 * (small[y0 + x1] + small[y1 + x0]) + small[y1 + x1]) / 16;
}

RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, room, 14, [H * W]);
    float *levels[4] = {room[0], room[9], room[12], room[13]}, *top = room[0];
    SCRATCH(float, results, 3, [H * W / 4]);
    EACH(row, 9 * H, x, W, {
        float v = a[row % H][x], d = v - row / H / 7.f;
        top[row * W + x] = v + (row / H < 8 ? 0.5f : 0) * d * expf(-24.5f * d * d);
    });
    for (int j = 1; j < 4; j++) {
        float *from = levels[j - 1], *to = levels[j];
        int h = H >> j, w = W >> j;
        STENCIL(row, 9 * h, x, w, 1, {
            const float *r1 = from + 4 * row * w, *r2 = r1 + 2 * w;
            const float *r0 = row % h ? r1 - 2 * w : r1, *r3 = row % h < h - 1 ? r2 + 2 * w : r2;
            to[row * w + x] = (DOWN(r0) + 3 * (DOWN(r1) + DOWN(r2)) + DOWN(r3)) / 64;
        });
    }
    for (int j = 3; j >= 0; j--) {
        float *g = levels[j], *coarse = levels[min(j + 1, 3)], *below = results[min(j, 2)], *to = j ? results[j - 1] : o[0];
        int h = H >> j, w = W >> j;
#define CHOOSE \
    float level = 7 * g[(8 * h + y) * w + x]; \
    int k = min((int)level, 6); \
    float low = g[(k * h + y) * w + x], high = g[((k + 1) * h + y) * w + x]
        if (j == 3) {
            EACH(y, h, x, w, CHOOSE; to[y * w + x] = low + (level - k) * (high - low));
            continue;
        }
        EACH(y, h, x, w, {
            CHOOSE;
            low -= enlarged(coarse, k, h / 2, w / 2, y, x), high -= enlarged(coarse, k + 1, h / 2, w / 2, y, x);
            to[y * w + x] = enlarged(below, 0, h / 2, w / 2, y, x) + low + (level - k) * (high - low);
        });
    }
}
