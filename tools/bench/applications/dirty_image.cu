/* A loop over the baselines for each pixel, with their coordinates apart. */
RUN(float *sky, float baselines[COUNT][3], float *amplitude, float *phase, float *o)
{
    SCRATCH(float, turns, 3, [COUNT]);
    EACH(axis, 3, k, COUNT, turns[axis][k] = 6.2831853f * baselines[k][axis]);
    ITEMS(pixel, N * N, {
        float l = sky[pixel % N], m = sky[pixel / N], depth = sqrtf(1 - m * m - l * l) - 1, total = 0;
        for (int k = 0; k < COUNT; k++)
            total += amplitude[k] * cosf(phase[k] + l * turns[0][k] + m * turns[1][k] + depth * turns[2][k]);
        o[pixel] = total / COUNT;
    });
}
