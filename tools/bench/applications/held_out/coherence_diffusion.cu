/* Three passes a step: the tensor blurred down the columns, the flux from its blur along the rows, and the divergence. */
#define GRADIENT(y) \
    float gx = 0.5f * (CLAMPED(u, y, x + 1) - CLAMPED(u, y, x - 1)), gy = 0.5f * (CLAMPED(u, y + 1, x) - CLAMPED(u, y - 1, x))
#define BELL(k) ((k) == 0 ? 0.375f : (k) * (k) == 1 ? 0.25f : 0.0625f)

RUN(float a[H][W], float o[H][W])
{
    SCRATCH(float, xx, H, [W]);
    SCRATCH(float, xy, H, [W]);
    SCRATCH(float, yy, H, [W]);
    SCRATCH(float, fx, H, [W]);
    SCRATCH(float, fy, H, [W]);
    for (int s = 0; s < 5; s++) {
        float(*u)[W] = s ? o : a;
        STENCIL(y, H, x, W, 1, {
            float jxx = 0, jxy = 0, jyy = 0;
            TAPS(k, -2, 3) {
                int row = CLAMP(y + k, H);
                GRADIENT(row);
                jxx += BELL(k) * gx * gx, jxy += BELL(k) * gx * gy, jyy += BELL(k) * gy * gy;
            }
            xx[y][x] = jxx, xy[y][x] = jxy, yy[y][x] = jyy;
        });
        STENCIL(y, H, x, W, 2, {
            float apart = 0, jxy = 0;
            TAPS(k, -2, 3) apart += BELL(k) * (CLAMPED(xx, y, x + k) - CLAMPED(yy, y, x + k)), jxy += BELL(k) * CLAMPED(xy, y, x + k);
            float coherence = apart * apart + 4 * jxy * jxy + 1e-7f, along = 0.495f * expf(-5e-6f / coherence);
            float scale = rsqrtf(coherence), cosine = apart * scale, sine = 2 * jxy * scale;
            GRADIENT(y);
            fx[y][x] = (0.01f + along * (1 - cosine)) * gx - along * sine * gy;
            fy[y][x] = (0.01f + along * (1 + cosine)) * gy - along * sine * gx;
        });
        STENCIL(y, H, x, W, 1,
                o[y][x] = u[y][x] + 0.1f * (CLAMPED(fx, y, x + 1) - CLAMPED(fx, y, x - 1) + CLAMPED(fy, y + 1, x) - CLAMPED(fy, y - 1, x)));
    }
}
