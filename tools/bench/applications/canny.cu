/* Two passes for the blur, one for the gradient's length and direction, and one for the ridges. */
#define BLUR(AT) (0.39894347f * AT(0) + 0.24197145f * (AT(-1) + AT(1)) + 0.05399113f * (AT(-2) + AT(2)) + \
                  0.00443186f * (AT(-3) + AT(3)) + 0.00013383f * (AT(-4) + AT(4)))
#define BELOW(j) a[CLAMP(y + j, H)][x]
#define BESIDE(i) CLAMPED(t, y, x + i)
#define S(j, i) CLAMPED(soft, y + j, x + i)
#define RIVAL(j, i) fmaxf(CLAMPED(t, y + j, x + i), CLAMPED(t, y - j, x - (i)))

RUN(unsigned char a[H][W], unsigned char o[H][W])
{
    SCRATCH(float, t, H, [W]);
    SCRATCH(float, soft, H, [W]);
    EACH(y, H, x, W, t[y][x] = BLUR(BELOW));
    STENCIL(y, H, x, W, 4, soft[y][x] = BLUR(BESIDE));
    STENCIL(y, H, x, W, 1, {
        float gx = S(-1, 1) - S(-1, -1) + 2 * (S(0, 1) - S(0, -1)) + S(1, 1) - S(1, -1);
        float gy = S(1, -1) - S(-1, -1) + 2 * (S(1, 0) - S(-1, 0)) + S(1, 1) - S(-1, 1);
        int level = fabsf(gy) < 0.41421356f * fabsf(gx), upright = fabsf(gx) < 0.41421356f * fabsf(gy);
        t[y][x] = sqrtf(gx * gx + gy * gy);
        o[y][x] = 4 * level + 2 * upright + (gx * gy > 0);
    });
    STENCIL(y, H, x, W, 1, {
        float m = t[y][x];
        int way = o[y][x], level = m >= RIVAL(0, 1), upright = m >= RIVAL(1, 0), falling = m >= RIVAL(1, 1), rising = m >= RIVAL(1, -1);
        int ridge = ((way >> 2) & level) | ((way >> 1) & upright) | ((way == 1) & falling) | ((way == 0) & rising);
        o[y][x] = ridge * ((m > 60) + (m > 120));
    });
}
