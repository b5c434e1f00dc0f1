/* A loop over the samples for each query, with the coordinates apart. */
RUN(float queries[M][4], float places[N][4], float *values, float *o)
{
    SCRATCH(float, p, 4, [N]);
    EACH(axis, 4, j, N, p[axis][j] = places[j][axis]);
    ITEMS(i, M, {
        float total = 0, mass = 0;
        for (int j = 0; j < N; j++) {
            float apart = 0;
            TAPS(axis, 0, 4) apart += (queries[i][axis] - p[axis][j]) * (queries[i][axis] - p[axis][j]);
            float weight = expf(-8 * apart);
            total += weight * values[j], mass += weight;
        }
        o[i] = total / mass;
    });
}
