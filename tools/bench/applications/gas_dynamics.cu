/* Each step is a pass for the fluxes along both axes, and one that applies them. */
FUNCTION float minmod(float a, float b)
{
    return fmaxf(fminf(a, b), fminf(fmaxf(a, b), 0));
}

/* Adds what a state carries along an axis to `flux`, and returns its fastest wave's speed. */
FUNCTION float carry(const float *q, int axis, float *flux)
{
    float volume = 1 / q[0], u = q[1 + axis] * volume, p = 0.4f * (q[3] - 0.5f * (q[1] * q[1] + q[2] * q[2]) * volume);
    TAPS(c, 0, 4) flux[c] += q[c] * u;
    flux[1 + axis] += p, flux[3] += p * u;
    return fabsf(u) + sqrtf(1.4f * p * volume);
}

#define CELL(n) WRAPPED(q[c], y + (n) * (1 - axis), x + (n) * axis)
#define FLUX(along) { \
        const int axis = along; \
        float near[4], far[4], sum[4]; \
        TAPS(c, 0, 4) { \
            float jump = CELL(1) - CELL(0); \
            near[c] = CELL(0) + 0.5f * minmod(jump, CELL(0) - CELL(-1)); \
            far[c] = CELL(1) - 0.5f * minmod(jump, CELL(2) - CELL(1)), sum[c] = 0; \
        } \
        float speed = carry(near, axis, sum); \
        speed = fmaxf(speed, carry(far, axis, sum)); \
        TAPS(c, 0, 4) flux[axis][c][y][x] = 0.5f * (sum[c] - speed * (far[c] - near[c])); \
    }

RUN(float a[4][H][W], float o[4][H][W])
{
    SCRATCH(float, flux, 2, [4][H][W]);
    for (int s = 0; s < 6; s++) {
        float(*q)[H][W] = s ? o : a;
#ifdef __CUDACC__
        EACH(y, H, x, W, FLUX(0) FLUX(1));
#else
        ITEMS(y, H, ROW("GCC ivdep", x, W, 0, FLUX(0)) ROW("GCC ivdep", x, W, 2, FLUX(1)));
#endif
        STENCIL(row, 4 * H, x, W, 1, {
            int c = row / H, y = row % H;
            float down = flux[0][c][y][x] - WRAPPED(flux[0][c], y - 1, x), across = flux[1][c][y][x] - WRAPPED(flux[1][c], y, x - 1);
            o[c][y][x] = q[c][y][x] - 0.05f * (down + across);
        });
    }
}
