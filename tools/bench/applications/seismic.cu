/* A pass a step, which writes over the field of two steps ago. */
#define RING(r) (u[z - r][y][x] + u[z + r][y][x] + u[z][y - r][x] + u[z][y + r][x] + u[z][y][x - r] + u[z][y][x + r])

RUN(float a[D][H][W], float speed[D][H][W], float o[D][H][W])
{
    SCRATCH(float, t, D, [H][W]);
    EACH(row, D * H, x, W, o[row / H][row % H][x] = t[row / H][row % H][x] = a[row / H][row % H][x]);
    for (int s = 0; s < 8; s++) {
        float(*u)[H][W] = s % 2 ? t : o, (*v)[H][W] = s % 2 ? o : t;
        EACH(row, (D - 8) * (H - 8), i, W - 8, {
            int z = 4 + row / (H - 8), y = 4 + row % (H - 8), x = 4 + i;
            float lap = -8.5416666f * u[z][y][x] + 1.6f * RING(1) - 0.2f * RING(2) + 0.025396825f * RING(3) - 0.0017857143f * RING(4);
            v[z][y][x] = 2 * u[z][y][x] - v[z][y][x] + 0.04f * speed[z][y][x] * speed[z][y][x] * lap;
        });
    }
}
