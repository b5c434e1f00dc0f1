/* A pass a step. A thread of a GPU takes one colour of a site, so that neighbours read neighbouring rows; a core takes all three. */
#ifdef __CUDACC__
enum { COLOURS = 1 };
#else
enum { COLOURS = 3 };
#endif
enum { SITES = TIMES * N * N * N };

typedef struct __attribute__((aligned(8))) {
    float re, im;
} Complex;

RUN(Complex source[SITES][3], Complex links[4][SITES][3][3], float *o)
{
    SCRATCH(Complex, last, SITES, [3]);
    SCRATCH(Complex, other, SITES, [3]);
    for (int s = 0; s < 4; s++) {
        Complex(*q)[3] = NOW(s, 4, source, last, other), (*next)[3] = NEXT(s, 4, last, other);
        ITEMS(job, SITES * (3 / COLOURS), {
            int site = job / (3 / COLOURS), first = job % (3 / COLOURS), before = 0;
            const int strides[4] = {N * N * N, N * N, N, 1}, lengths[4] = {TIMES, N, N, N};
            float re[COLOURS] = {0}, im[COLOURS] = {0};
            TAPS(mu, 0, 4) {
                int at = site / strides[mu] % lengths[mu];
                int up = site + (at == lengths[mu] - 1 ? -at : 1) * strides[mu];
                int down = site + (at == 0 ? lengths[mu] - 1 : -1) * strides[mu];
                float phase = before % 2 ? -0.25f : 0.25f;
                TAPS(c, 0, COLOURS) TAPS(k, 0, 3) {
                    Complex u = links[mu][site][first + c][k], a = q[up][k], v = links[mu][down][k][first + c], b = q[down][k];
                    re[c] += phase * (u.re * a.re - u.im * a.im - v.re * b.re - v.im * b.im);
                    im[c] += phase * (u.re * a.im + u.im * a.re - v.re * b.im + v.im * b.re);
                }
                before += at;
            }
            TAPS(c, 0, COLOURS) {
                Complex given = source[site][first + c], moved = {given.re - re[c], given.im - im[c]};
                next[site][first + c] = moved;
            }
        });
    }
    LINE(site, SITES, {
        float total = 0;
        TAPS(c, 0, 3) total += last[site][c].re * last[site][c].re + last[site][c].im * last[site][c].im;
        o[site] = total;
    });
}
