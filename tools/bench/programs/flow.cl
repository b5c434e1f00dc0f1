/* A lattice Boltzmann fluid on a torus, with nine speeds in nine planes. */
constant int EAST[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, NORTH[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constant float WEIGHT[9] = {4.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};

kernel void stream(global const float *from, global float *to, int h, int w)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w && y < h)
        for (int k = 0; k < 9; k++)
            to[(k * h + y) * w + x] = from[(k * h + (y - NORTH[k] + h) % h) * w + (x - EAST[k] + w) % w];
}

kernel void collide(global const float *from, global float *to, int h, int w)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h) return;
    float f[9], mass = 0, u = 0, v = 0;
    for (int k = 0; k < 9; k++) {
        mass += f[k] = from[y * w + x + k * h * w];
        u += EAST[k] * f[k];
        v += NORTH[k] * f[k];
    }
    u /= mass;
    v /= mass;
    for (int k = 0; k < 9; k++) {
        float along = 3 * (EAST[k] * u + NORTH[k] * v);
        float rest = WEIGHT[k] * mass * (1 + along + 0.5f * along * along - 1.5f * (u * u + v * v));
        to[y * w + x + k * h * w] = f[k] + 0.9f * (rest - f[k]);
    }
}
