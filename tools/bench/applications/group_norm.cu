/* Each group is finished before the next is read. */
RUN(float a[N * 8][8 * H * W], float *gain, float o[N * 8][8 * H * W])
{
    BY_ROW(g, N * 8, {
        float total = 0, squares = 0;
        ALONG(i, 8 * H * W) total += a[g][i];
        float centre = TOTAL(total) / (8 * H * W);
        ALONG(i, 8 * H * W) squares += (a[g][i] - centre) * (a[g][i] - centre);
        float scale = rsqrtf(TOTAL(squares) / (8 * H * W) + 1e-5f);
        for (int c = 0; c < 8; c++) {
            float factor = scale * gain[g % 8 * 8 + c];
            ALONG(i, H * W) {
                float z = (a[g][c * H * W + i] - centre) * factor;
                o[g][c * H * W + i] = z / (1 + expf(-z));
            }
        }
    });
}
