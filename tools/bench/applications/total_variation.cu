/* A pass a step, which keeps only the dual field and works the picture out again where it needs it.
 * Each plane of the field has a row of zeros above it. */
#define PICTURE(y, x) (a[y][x] + py[y][x] - py[(y) - 1][x] + px[y][x] - (EDGE && (x) == 0 ? 0 : px[y][(x) - 1]))

RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, dual, 4, [H + 1][W]);
    EACH(y, H + 1, x, W, dual[0][y][x] = dual[1][y][x] = 0);
    LINE(x, W, dual[2][0][x] = 0);
    for (int s = 0; s < 20; s++) {
        float(*py)[W] = dual[s % 2 * 2] + 1, (*px)[W] = dual[s % 2 * 2 + 1] + 1;
        float(*qy)[W] = dual[2 - s % 2 * 2] + 1, (*qx)[W] = dual[3 - s % 2 * 2] + 1;
        STENCIL(y, H, x, W, 1, {
            int below = min(y + 1, H - 1), beside = EDGE ? min(x + 1, W - 1) : x + 1;
            float u = PICTURE(y, x), gy = PICTURE(below, x) - u, gx = PICTURE(y, beside) - u;
            float scale = 1 / (1 + 1.25f * sqrtf(gy * gy + gx * gx));
            qy[y][x] = (py[y][x] + 0.25f * gy) * scale, qx[y][x] = (px[y][x] + 0.25f * gx) * scale;
        });
    }
    float(*py)[W] = dual[0] + 1, (*px)[W] = dual[1] + 1;
    STENCIL(y, H, x, W, 1, o[y][x] = PICTURE(y, x));
}
