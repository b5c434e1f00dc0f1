/* A pass a step. */
#define AT(dz, dy, dx) CLAMPED(u[CLAMP(z + (dz), D)], y + (dy), x + (dx))

RUN(float a[D][H][W], float o[D][H][W])
{
    SCRATCH(float, t, D, [H][W]);
    for (int s = 0; s < 6; s++) {
        float(*u)[H][W] = NOW(s, 6, a, o, t), (*smoother)[H][W] = NEXT(s, 6, o, t);
        STENCIL(row, D * H, x, W, 1, {
            int z = row / H, y = row % H;
            float own = u[z][y][x];
            float ux = (AT(0, 0, 1) - AT(0, 0, -1)) / 2, uxx = AT(0, 0, 1) - 2 * own + AT(0, 0, -1);
            float uy = (AT(0, 1, 0) - AT(0, -1, 0)) / 2, uyy = AT(0, 1, 0) - 2 * own + AT(0, -1, 0);
            float uz = (AT(1, 0, 0) - AT(-1, 0, 0)) / 2, uzz = AT(1, 0, 0) - 2 * own + AT(-1, 0, 0);
            float uxy = (AT(0, 1, 1) - AT(0, 1, -1) - AT(0, -1, 1) + AT(0, -1, -1)) / 4;
            float uxz = (AT(1, 0, 1) - AT(1, 0, -1) - AT(-1, 0, 1) + AT(-1, 0, -1)) / 4;
            float uyz = (AT(1, 1, 0) - AT(1, -1, 0) - AT(-1, 1, 0) + AT(-1, -1, 0)) / 4;
            float bend = uxx * (uy * uy + uz * uz) + uyy * (ux * ux + uz * uz) + uzz * (ux * ux + uy * uy)
                - 2 * (ux * uy * uxy + ux * uz * uxz + uy * uz * uyz);
            smoother[z][y][x] = own + 0.1f * bend / (ux * ux + uy * uy + uz * uz + 0.001f);
        });
    }
}
