/* A loop over the list for each atom. */
#define APART(c) (p[3 * i + c] - p[3 * other + c])
#define NEAREST(c) (APART(c) - box[c] * rintf(APART(c) * per_box##c))

RUN(float *p, int near[D * H * W][32], float *box, float o[D * H * W][3])
{
    ITEMS(i, D * H * W, {
        float z = 0, y = 0, x = 0, per_box0 = 1 / box[0], per_box1 = 1 / box[1], per_box2 = 1 / box[2];
        for (int k = 0; k < 32; k++) {
            int other = near[i][k];
            float dz = NEAREST(0), dy = NEAREST(1), dx = NEAREST(2), r2 = dz * dz + dy * dy + dx * dx;
            float inverse = 1 / r2, s = inverse * inverse * inverse;
            float push = 24 * s * (2 * s - 1) * inverse * fmaxf(1 - r2 * (1 / 4.5f), 0);
            z += push * dz, y += push * dy, x += push * dx;
        }
        o[i][0] = z, o[i][1] = y, o[i][2] = x;
    });
}
