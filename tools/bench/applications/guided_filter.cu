/* A pass to shrink, two for each round of windows, one to widen the small rows, and one for the result. */
#define SMALL(a, y, x) a[CLAMP(y, h)][EDGE ? CLAMP(x, w) : (x)]

RUN(float guide[H][W], float a[H][W], float o[H][W])
{
    enum { h = H / 4, w = W / 4 };
    SCRATCH(float, small, 2, [h][w]);
    SCRATCH(float, down, 4, [h][w]);
    SCRATCH(float, wide, 2, [h][W]);
    EACH(y, h, x, w, {
        float g = 0, v = 0;
        TAPS(i, 0, 4) TAPS(j, 0, 4) g += guide[4 * y + j][4 * x + i], v += a[4 * y + j][4 * x + i];
        small[0][y][x] = g / 16, small[1][y][x] = v / 16;
    });
    EACH(y, h, x, w, {
        float gs = 0, vs = 0, squares = 0, products = 0;
        TAPS(j, -4, 5) {
            float g = small[0][CLAMP(y + j, h)][x], v = small[1][CLAMP(y + j, h)][x];
            gs += g, vs += v, squares += g * g, products += g * v;
        }
        down[0][y][x] = gs, down[1][y][x] = vs, down[2][y][x] = squares, down[3][y][x] = products;
    });
#define MEAN(name, c) \
    float name = 0; \
    TAPS(i, -4, 5) name += SMALL(down[c], y, x + i); \
    name *= 1.f / 81
    STENCIL(y, h, x, w, 4, {
        MEAN(g, 0); MEAN(v, 1); MEAN(square, 2); MEAN(product, 3);
        float slope = (product - g * v) / (square - g * g + 0.001f);
        small[0][y][x] = slope, small[1][y][x] = v - slope * g;
    });
    EACH(row, 2 * h, x, w, {
        float total = 0;
        TAPS(j, -4, 5) total += small[row / h][CLAMP(row % h + j, h)][x];
        down[row / h][row % h][x] = total;
    });
    STENCIL(row, 2 * h, x, w, 4, int y = row % h; MEAN(mean, row / h); small[row / h][y][x] = mean);
    STENCIL(row, 2 * h, x, w, 1, {
        int c = row / h, y = row % h;
        float own = small[c][y][x], left = SMALL(small[c], y, x - 1) - own, right = SMALL(small[c], y, x + 1) - own;
        wide[c][y][4 * x] = own + 0.375f * left, wide[c][y][4 * x + 1] = own + 0.125f * left;
        wide[c][y][4 * x + 2] = own + 0.125f * right, wide[c][y][4 * x + 3] = own + 0.375f * right;
    });
    EACH(y, H, x, W, {
        int top = max(y - 2, 0) / 4, bottom = min((y + 2) / 4, h - 1);
        float part = (y + 2) % 4 * 0.25f + 0.125f;
        float slope = wide[0][top][x] + part * (wide[0][bottom][x] - wide[0][top][x]);
        o[y][x] = slope * guide[y][x] + wide[1][top][x] + part * (wide[1][bottom][x] - wide[1][top][x]);
    });
}
