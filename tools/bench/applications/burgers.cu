/* A pass a stage, for all three components. The second stage of a later step updates the output in place. */
RUN(float a[3][D][H][W], float o[3][D][H][W])
{
    SCRATCH(float, middle, 3, [D][H][W]);
    for (int s = 0; s < 6; s++) {
        float(*now)[D][H][W] = s < 2 ? a : o, (*u)[D][H][W] = s % 2 ? middle : now, (*to)[D][H][W] = s % 2 ? o : middle;
        float dt = s % 2 ? 0.2f : 0.1f;
        STENCIL(row, D * H, x, W, 1, {
            int z = row / H, y = row % H;
            float uz = u[0][z][y][x], uy = u[1][z][y][x], ux = u[2][z][y][x];
            TAPS(c, 0, 3) {
                float above = u[c][WRAP(z - 1, D)][y][x], below = u[c][WRAP(z + 1, D)][y][x];
                float north = WRAPPED(u[c][z], y - 1, x), south = WRAPPED(u[c][z], y + 1, x);
                float west = WRAPPED(u[c][z], y, x - 1), east = WRAPPED(u[c][z], y, x + 1);
                float lap = above + below + north + south + west + east - 6 * u[c][z][y][x];
                float carried = uz * (below - above) + uy * (south - north) + ux * (east - west);
                to[c][z][y][x] = now[c][z][y][x] + dt * (0.2f * lap - 0.5f * carried);
            }
        });
    }
}
