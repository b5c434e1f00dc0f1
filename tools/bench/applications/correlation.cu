/* The columns are made rows of length one. Then half of the products are worked out, and mirrored. */
RUN(float a[N][M], float o[M][M])
{
    SCRATCH(float, z, M, [N]);
    EACH(i, M, k, N, z[i][k] = a[k][i]);
    BY_ROW(i, M, {
        float total = 0, squares = 0;
        ALONG(k, N) total += z[i][k];
        float centre = TOTAL(total) / N;
        ALONG(k, N) squares += (z[i][k] - centre) * (z[i][k] - centre);
        float scale = rsqrtf(TOTAL(squares));
        ALONG(k, N) z[i][k] = (z[i][k] - centre) * scale;
    });
#ifdef __CUDACC__
    SCRATCH(float, columns, N, [M]);
    EACH(k, N, i, M, columns[k][i] = z[i][k]);
    EACH(i, M, j, M, {
        if (j < i)
            return;
        float product = 0;
        for (int k = 0; k < N; k++)
            product += columns[k][i] * columns[k][j];
        o[i][j] = o[j][i] = product;
    });
#else
    /* Each row meets the half of the rows that follow it round a circle, so that all have as much to do. */
    ITEMS(pair, M * (M / 2 + 1), {
        int i = pair / (M / 2 + 1), j = (i + pair % (M / 2 + 1)) % M;
        float product = 0;
        ALONG(k, N) product += z[i][k] * z[j][k];
        o[i][j] = o[j][i] = product;
    });
#endif
}
