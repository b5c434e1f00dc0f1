/* A loop over the others for each body, with the coordinates apart. */
RUN(float p[N][3], float *mass, float o[N][3])
{
    SCRATCH(float, q, 3, [N]);
    EACH(axis, 3, i, N, q[axis][i] = p[i][axis]);
    ITEMS(i, N, {
        float ax = 0, ay = 0, az = 0, x = p[i][0], y = p[i][1], z = p[i][2];
        for (int j = 0; j < N; j++) {
            float dx = q[0][j] - x, dy = q[1][j] - y, dz = q[2][j] - z;
            float near = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), strength = mass[j] * near * near * near;
            ax += dx * strength, ay += dy * strength, az += dz * strength;
        }
        o[i][0] = ax, o[i][1] = ay, o[i][2] = az;
    });
}
