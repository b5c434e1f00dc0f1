/* Three passes a scale: a blur down, a blur across, and the response. */
#define SCALE(sigma) \
    EACH(y, H, x, W, { \
        float total = 0; \
        TAPS(k, -4 * sigma, 4 * sigma + 1) total += bells[sigma - 1][abs(k)] * CLAMPED(a, y + k, x); \
        down[y][x] = total; \
    }); \
    STENCIL(y, H, x, W, 4 * sigma, { \
        float total = 0; \
        TAPS(k, -4 * sigma, 4 * sigma + 1) total += bells[sigma - 1][abs(k)] * CLAMPED(down, y, x + k); \
        soft[y][x] = total; \
    }); \
    STENCIL(y, H, x, W, 1, { \
        float xx = sigma * sigma * (SOFT(0, -1) - 2 * SOFT(0, 0) + SOFT(0, 1)); \
        float yy = sigma * sigma * (SOFT(-1, 0) - 2 * SOFT(0, 0) + SOFT(1, 0)); \
        float xy = 0.25f * sigma * sigma * (SOFT(-1, -1) - SOFT(-1, 1) - SOFT(1, -1) + SOFT(1, 1)); \
        float middle = 0.5f * (xx + yy), apart = sqrtf(0.25f * (xx - yy) * (xx - yy) + xy * xy); \
        float along = (middle + apart) * (middle + apart), across = (middle - apart) * (middle - apart); \
        float response = expf(-2 * fminf(along / (across + 1e-10f), 1)) * (1 - expf(-200 * (along + across))); \
        o[y][x] = fmaxf(sigma > 1 ? o[y][x] : 0, fminf(response, middle < 0 ? 1.f : 0.f)); \
    })
#define SOFT(j, i) CLAMPED(soft, y + j, x + i)

RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, bells, 3, [13]);
    SCRATCH(float, down, H, [W]);
    SCRATCH(float, soft, H, [W]);
    EACH(s, 3, k, 13, {
        float rate = -0.5f / ((s + 1) * (s + 1)), total = 0;
        for (int j = -4 * (s + 1); j <= 4 * (s + 1); j++)
            total += expf(rate * j * j);
        bells[s][k] = expf(rate * k * k) / total;
    });
    SCALE(1);
    SCALE(2);
    SCALE(3);
}
