/* On a CPU, each pixel is finished in registers. On a GPU, a pass for each half, with a thread for each element. */
#define PLACE int b = pixel / (H * W), y = pixel / W % H, x = pixel % W
#define INSIDE(k) ((unsigned)(y + k / 3 - 1) < H && (unsigned)(x + k % 3 - 1) < W)
#define TERM(k) (a[b][y + k / 3 - 1][x + k % 3 - 1][c] * taps[k][c])
#define RELU6(value) fminf(fmaxf(value, 0), 6)

RUN(float a[N][H][W][32], float taps[9][32], float *shift, float weights[32][64], float *bias, float o[N * H * W][64])
{
#ifdef __CUDACC__
    SCRATCH(float, hidden, N * H * W, [32]);
    EACH(pixel, N * H * W, c, 32, {
        PLACE;
        float total = shift[c];
        TAPS(k, 0, 9) total += INSIDE(k) ? TERM(k) : 0;
        hidden[pixel][c] = RELU6(total);
    });
    EACH(pixel, N * H * W, f, 64, {
        float total = bias[f];
        TAPS(c, 0, 32) total += hidden[pixel][c] * weights[c][f];
        o[pixel][f] = RELU6(total);
    });
#else
    ITEMS(pixel, N * H * W, {
        PLACE;
        float hidden[32];
        ALONG(c, 32) hidden[c] = shift[c];
        TAPS(k, 0, 9)
            if (INSIDE(k))
                ALONG(c, 32) hidden[c] += TERM(k);
        ALONG(c, 32) hidden[c] = RELU6(hidden[c]);
        ALONG(f, 64) {
            float total = bias[f];
            TAPS(c, 0, 32) total += hidden[c] * weights[c][f];
            o[pixel][f] = RELU6(total);
        }
    });
#endif
}
