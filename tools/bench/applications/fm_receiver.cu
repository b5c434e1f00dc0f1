/* A pass for each stage, with real and imaginary parts apart. The filters make only the samples that are kept. */
enum { TURNS = 5 * N + 35, KEPT = TURNS + 1, SAMPLES = 4 * KEPT + 28 };

RUN(short a[SAMPLES][2], float tuner[32][2], float *channel, float *audio, float *o)
{
    SCRATCH(float, tuned, 2, [SAMPLES]);
    SCRATCH(float, station, 2, [KEPT]);
    SCRATCH(float, turn, TURNS, );
    EACH(period, SAMPLES / 32, k, 32, {
        int i = 32 * period + k;
        float re = a[i][0], im = a[i][1], c = tuner[k][0], s = tuner[k][1];
        tuned[0][i] = re * c - im * s, tuned[1][i] = re * s + im * c;
    });
    LINE(k, SAMPLES % 32 + 1, {
        int i = SAMPLES - 1 - k;
        float re = a[i][0], im = a[i][1], c = tuner[i % 32][0], s = tuner[i % 32][1];
        tuned[0][i] = re * c - im * s, tuned[1][i] = re * s + im * c;
    });
    ITEMS(i, KEPT, {
        float re = 0, im = 0;
        for (int k = 0; k < 32; k++)
            re += channel[k] * tuned[0][4 * i + k], im += channel[k] * tuned[1][4 * i + k];
        station[0][i] = re, station[1][i] = im;
    });
    LINE(i, TURNS, {
        float re = station[0][i], im = station[1][i], re2 = station[0][i + 1], im2 = station[1][i + 1];
        turn[i] = atan2f(im2 * re - re2 * im, re2 * re + im2 * im);
    });
    ITEMS(i, N, {
        float total = 0;
        for (int k = 0; k < 40; k++)
            total += audio[k] * turn[5 * i + k];
        o[i] = total;
    });
}
