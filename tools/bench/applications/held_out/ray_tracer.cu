/* One pass, which finishes each pixel. */
RUN(float *across, float *down, float centres[16][3], float *radii, float colours[16][3], float o[H][W][3])
{
    EACH(y, H, x, W, {
        float dz = rsqrtf(across[x] * across[x] + down[y] * down[y] + 1), dx = across[x] * dz, dy = down[y] * dz, depth = 100;
        int ball = 0, shaded = 0;
        TAPS(s, 0, 16) {
            float cx = centres[s][0], cy = centres[s][1], cz = centres[s][2], along = dx * cx + dy * cy + dz * cz;
            float room = along * along - (cx * cx + cy * cy + cz * cz - radii[s] * radii[s]);
            float reach = room > 0 ? along - sqrtf(room) : 100;
            ball = reach < depth ? s : ball, depth = fminf(reach, depth);
        }
        float hx = dx * depth, hy = dy * depth, hz = dz * depth;
        TAPS(s, 0, 16) {
            float cx = centres[s][0] - hx, cy = centres[s][1] - hy, cz = centres[s][2] - hz, along = 0.48f * cx - 0.64f * cy - 0.6f * cz;
            shaded |= (along > 0) & (along * along + radii[s] * radii[s] > cx * cx + cy * cy + cz * cz);
        }
        const float *places = centres[0], *paints = colours[0];
        float facing = (0.48f * (hx - places[3 * ball]) - 0.64f * (hy - places[3 * ball + 1]) - 0.6f * (hz - places[3 * ball + 2])) / radii[ball];
        float light = 0.1f + (1 - shaded) * fmaxf(facing, 0), hit = depth < 100;
        TAPS(c, 0, 3) o[y][x][c] = hit * light * paints[3 * ball + c] + (1 - hit) * (0.5f + 0.2f * c);
    });
}
