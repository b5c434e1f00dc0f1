/* A loop for each row. */
RUN(float *v, int *starts, int *columns, float *values, float *o)
{
    LINE(i, N, {
        float total = 0;
        for (int k = starts[i]; k < starts[i + 1]; k++)
            total += values[k] * v[columns[k]];
        o[i] = total;
    });
}
