/* A pass a step, on a plane for each component. One pass before splits the spins, and one after joins them. */
#define CROSS(p, q, c) (p[(c + 1) % 3] * q[(c + 2) % 3] - p[(c + 2) % 3] * q[(c + 1) % 3])

RUN(float a[D * H][W][3], float o[D * H][W][3])
{
    SCRATCH(float, planes, 2, [3][D][H][W]);
    EACH(row, D * H, x, W, TAPS(c, 0, 3) planes[0][c][row / H][row % H][x] = a[row][x][c]);
    for (int s = 0; s < 8; s++) {
        float(*now)[D][H][W] = planes[s % 2], (*next)[D][H][W] = planes[1 - s % 2];
        STENCIL(row, D * H, x, W, 1, {
            int z = row / H, y = row % H;
            float m[3], field[3], torque[3], moved[3], square = 0;
            TAPS(c, 0, 3) {
                m[c] = now[c][z][y][x];
                field[c] = AROUND(CLAMPED, now[c][z]) + now[c][max(z - 1, 0)][y][x] + now[c][min(z + 1, D - 1)][y][x] - 6 * m[c];
            }
            field[0] += 0.1f, field[1] += 0.2f, field[2] += 0.4f * m[2];
            TAPS(c, 0, 3) torque[c] = CROSS(m, field, c);
            TAPS(c, 0, 3) {
                moved[c] = m[c] - 0.04f * (torque[c] + 0.5f * CROSS(m, torque, c));
                square += moved[c] * moved[c];
            }
            float scale = rsqrtf(square);
            TAPS(c, 0, 3) next[c][z][y][x] = moved[c] * scale;
        });
    }
    EACH(row, D * H, x, W, TAPS(c, 0, 3) o[row][x][c] = planes[0][c][row / H][row % H][x]);
}
