/* Two passes a step, in place: the stresses, and the velocities. A cell owns its right and lower faces and the corner
 * between them, which stay zero at a wall. The last step needs only its pressure. */
RUN(float eta[H][W], float weight[H][W], float o[H][W])
{
    SCRATCH(float, u, H, [W]);
    SCRATCH(float, v, H, [W]);
    SCRATCH(float, du, H, [W]);
    SCRATCH(float, dv, H, [W]);
    SCRATCH(float, sxx, H, [W]);
    SCRATCH(float, syy, H, [W]);
    SCRATCH(float, sxy, H, [W]);
    EACH(y, H, x, W, o[y][x] = u[y][x] = v[y][x] = du[y][x] = dv[y][x] = 0);
    for (int s = 0; s < 11; s++) {
        STENCIL(y, H, x, W, 1, {
            float exx = u[y][x] - ZEROED(u, y, x - 1), eyy = v[y][x] - ZEROED(v, y - 1, x), swell = exx + eyy, own = eta[y][x];
            float corner = 0.25f * (own + CLAMPED(eta, y, x + 1) + CLAMPED(eta, y + 1, x) + CLAMPED(eta, y + 1, x + 1));
            float p = o[y][x] - 0.3f * own * swell;
            sxy[y][x] = corner * (CLAMPED(u, y + 1, x) - u[y][x] + CLAMPED(v, y, x + 1) - v[y][x]);
            o[y][x] = p, sxx[y][x] = 2 * own * (exx - swell * (1.f / 3)) - p, syy[y][x] = 2 * own * (eyy - swell * (1.f / 3)) - p;
        });
        STENCIL(y, H, x, W, 1, {
            float load = (y < H - 1 ? 0.5f : 0) * (weight[y][x] + CLAMPED(weight, y + 1, x));
            float across = 0.9f * du[y][x] + CLAMPED(sxx, y, x + 1) - sxx[y][x] + sxy[y][x] - ZEROED(sxy, y - 1, x);
            float down = 0.9f * dv[y][x] + CLAMPED(syy, y + 1, x) - syy[y][x] + sxy[y][x] - ZEROED(sxy, y, x - 1) + load;
            du[y][x] = across, u[y][x] += 0.2f * across / (eta[y][x] + CLAMPED(eta, y, x + 1));
            dv[y][x] = down, v[y][x] += 0.2f * down / (eta[y][x] + CLAMPED(eta, y + 1, x));
        });
    }
    STENCIL(y, H, x, W, 1, o[y][x] -= 0.3f * eta[y][x] * (u[y][x] - ZEROED(u, y, x - 1) + v[y][x] - ZEROED(v, y - 1, x)));
}
