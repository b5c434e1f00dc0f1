/* A pass for the velocities and one for the stresses, both in place. */
RUN(float a[H][W], float lame[H][W], float shear[H][W], float density[H][W], float sxx[H][W])
{
    SCRATCH(float, syy, H, [W]);
    SCRATCH(float, sxy, H, [W]);
    SCRATCH(float, u, H, [W]);
    SCRATCH(float, v, H, [W]);
    EACH(y, H, x, W, sxx[y][x] = syy[y][x] = a[y][x], sxy[y][x] = u[y][x] = v[y][x] = 0);
    for (int s = 0; s < 10; s++) {
        STENCIL(y, H, x, W, 1, {
            float fx = WRAPPED(sxx, y, x + 1) - sxx[y][x] + sxy[y][x] - WRAPPED(sxy, y - 1, x);
            float fy = sxy[y][x] - WRAPPED(sxy, y, x - 1) + WRAPPED(syy, y + 1, x) - syy[y][x];
            float rate = 0.2f / density[y][x], u2 = u[y][x] + rate * fx, v2 = v[y][x] + rate * fy;
            u[y][x] = u2, v[y][x] = v2;
        });
        STENCIL(y, H, x, W, 1, {
            float exx = u[y][x] - WRAPPED(u, y, x - 1), eyy = v[y][x] - WRAPPED(v, y - 1, x);
            float exy = WRAPPED(u, y + 1, x) - u[y][x] + WRAPPED(v, y, x + 1) - v[y][x];
            float bulk = lame[y][x] * (exx + eyy), mu = shear[y][x], xx = sxx[y][x], yy = syy[y][x], xy = sxy[y][x];
            sxx[y][x] = xx + 0.2f * (bulk + 2 * mu * exx);
            syy[y][x] = yy + 0.2f * (bulk + 2 * mu * eyy);
            sxy[y][x] = xy + 0.2f * mu * exy;
        });
    }
}
