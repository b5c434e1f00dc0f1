/* A pass a step. */
RUN(float a[D][H][W], float o[D][H][W])
{
    SCRATCH(float, t, D, [H][W]);
    for (int s = 0; s < 16; s++) {
        float(*u)[H][W] = NOW(s, 16, a, o, t), (*v)[H][W] = NEXT(s, 16, o, t);
        STENCIL(row, D * H, x, W, 1, {
            int z = row / H, y = row % H;
            float rate = z == 0 || z == D - 1 || ON_RIM ? 0 : 0.125f, here = u[z][y][x];
            v[z][y][x] = here + rate * (u[max(z - 1, 0)][y][x] + u[min(z + 1, D - 1)][y][x] + AROUND(CLAMPED, u[z]) - 6 * here);
        });
    }
}
