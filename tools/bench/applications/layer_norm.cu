/* Each row is finished while it is in the cache. */
RUN(float a[N][W], float b[N][W], float *gain, float o[N][W])
{
    BY_ROW(y, N, {
        float total = 0, squares = 0;
        ALONG(x, W) total += o[y][x] = a[y][x] + b[y][x];
        float centre = TOTAL(total) / W;
        ALONG(x, W) squares += (o[y][x] - centre) * (o[y][x] - centre);
        float scale = rsqrtf(TOTAL(squares) / W + 1e-5f);
        ALONG(x, W) {
            float z = (o[y][x] - centre) * scale * gain[x];
            o[y][x] = 0.5f * z * (1 + tanhf(0.7978846f * (z + 0.044715f * z * z * z)));
        }
    });
}
