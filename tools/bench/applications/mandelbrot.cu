/* Every step of a point in registers: all of them in vectors on a CPU, and until it leaves on a GPU. */
RUN(float *re, float *im, int o[H][W])
{
    EACH(y, H, x, W, {
        float a = re[x], b = im[y];
        int count = 0;
        for (int s = 0; s < 40; s++) {
            int near = a * a + b * b < 4;
#ifdef __CUDACC__
            if (!near)
                break;
#endif
            float a2 = a * a - b * b + re[x], b2 = 2 * a * b + im[y];
            a = near ? a2 : a, b = near ? b2 : b, count += near;
        }
        o[y][x] = count;
    });
}
