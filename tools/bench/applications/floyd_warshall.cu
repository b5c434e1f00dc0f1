/* A pass a step, in place: the row and the column that it reads do not change. */
RUN(float a[N][N], float o[N][N])
{
    EACH(y, N, x, N, o[y][x] = a[y][x]);
    for (int k = 0; k < N; k++)
        EACH(y, N, x, N, o[y][x] = fminf(o[y][x], o[y][k] + o[k][x]));
}
