/* A pass a step. The directions have a rim of zeros, and the last step needs no new one. */
RUN(float a[D][H][W], float o[D][H][W])
{
    SCRATCH(float, r, D, [H][W]);
    SCRATCH(float, directions, 2, [D + 2][H + 2][W + 2]);
    static int cleared;
    if (!cleared++) {
        EACH(row, (D + 2) * (H + 2), x, W + 2, TAPS(k, 0, 2) directions[k][row / (H + 2)][row % (H + 2)][x] = 0);
    }
    EACH(row, D * H, x, W, {
        int z = row / H, y = row % H;
        r[z][y][x] = a[z][y][x], o[z][y][x] = directions[0][z + 1][y + 1][x + 1] = a[z][y][x] * (1.f / 19);
    });
    float rho = 18.f / 19;
    for (int s = 0; s < 9; s++) {
        float(*p)[H + 2][W + 2] = directions[s % 2], (*p2)[H + 2][W + 2] = directions[1 - s % 2];
        float rho2 = 1 / (19.f / 9 - rho), kept = rho2 * rho, added = rho2 / 9;
        EACH(row, D * H, x, W, {
            int z = row / H, y = row % H;
            float own = p[z + 1][y + 1][x + 1], box = 0;
            TAPS(k, 0, 27) box += p[z + k / 9][y + k / 3 % 3][x + k % 3];
            float left = r[z][y][x] - 28 * own + box, move = kept * own + added * left;
            r[z][y][x] = left, p2[z + 1][y + 1][x + 1] = move, o[z][y][x] += move;
        });
        rho = rho2;
    }
}
