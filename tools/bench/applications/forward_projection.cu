/* The picture is padded with zeros first, so that the inner loop has no test. */
RUN(float a[N][N], float *theta, float o[ANGLES][N])
{
    enum { RIM = N / 4 + 2, WIDTH = N + 2 * RIM };
    SCRATCH(float, p, WIDTH * WIDTH, );
    EACH(y, WIDTH, x, WIDTH, p[y * WIDTH + x] = y >= RIM && y < RIM + N && x >= RIM && x < RIM + N ? a[y - RIM][x - RIM] : 0);
    ITEMS(ray, ANGLES * N, {
        int t = ray / N, d = ray % N;
        float c = (N - 1) / 2.f, co = cosf(theta[t]), si = sinf(theta[t]), total = 0;
        for (int k = 0; k < N; k++) {
            float y = RIM + c + (d - c) * si + (k - c) * co, x = RIM + c + (d - c) * co - (k - c) * si;
            int j = (int)y, i = (int)x, at = j * WIDTH + i;
            float top = p[at] + (x - i) * (p[at + 1] - p[at]), bottom = p[at + WIDTH] + (x - i) * (p[at + WIDTH + 1] - p[at + WIDTH]);
            total += top + (y - j) * (bottom - top);
        }
        o[t][d] = total;
    });
}
