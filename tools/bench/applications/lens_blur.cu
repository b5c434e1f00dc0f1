/* A pass for each disc's radius and brightness, and one that gathers all three colours. */
RUN(float a[3][H][W], float depth[H][W], float o[3][H][W])
{
    SCRATCH(float, radius, H, [W]);
    SCRATCH(float, thinned, H, [W]);
    EACH(y, H, x, W, float r = fminf(6 * fabsf(1 - 1 / depth[y][x]), 3); radius[y][x] = r, thinned[y][x] = 1 / ((r + 0.5f) * (r + 0.5f)));
    STENCIL(y, H, x, W, 3, {
        float own = radius[y][x], own_thinned = thinned[y][x], own_depth = depth[y][x], red = 0, green = 0, blue = 0, total = 0;
        TAPS(j, -3, 4) TAPS(i, -3, 4) {
            float theirs = CLAMPED(radius, y + j, x + i), their_thinned = CLAMPED(thinned, y + j, x + i);
            int hidden = (CLAMPED(depth, y + j, x + i) > own_depth) & (own < theirs);
            float cover = (hidden ? own : theirs) + (1 - sqrtf((float)(j * j + i * i)));
            float share = fminf(fmaxf(cover, 0), 1) * (hidden ? own_thinned : their_thinned);
            red += share * CLAMPED(a[0], y + j, x + i), green += share * CLAMPED(a[1], y + j, x + i);
            blue += share * CLAMPED(a[2], y + j, x + i), total += share;
        }
        float scale = 1 / total;
        o[0][y][x] = red * scale, o[1][y][x] = green * scale, o[2][y][x] = blue * scale;
    });
}
