/* A core, or a block of a GPU, decodes a word in local memory. A core keeps each ring twice over, so that its reads need not wrap. */
#ifdef __CUDACC__
#define RINGS(name, count) __shared__ float name[count][256]
#define GET(ring, z) ring[(z) & 255]
#define PUT(ring, z, value) ring[z] = value
#define WAIT __syncthreads()
#else
#define RINGS(name, count) float name[count][512]
#define GET(ring, z) ring[z]
#define PUT(ring, z, value) ring[z] = ring[z + 256] = value
#define WAIT
#endif

RUN(float heard[N][6][256], int turns[3][6], float o[N][6][256])
{
    BY_ROW(i, N, {
        RINGS(belief, 6);
        RINGS(replies, 18);
        TAPS(c, 0, 6) ALONG(z, 256) PUT(belief[c], z, heard[i][c][z]);
        TAPS(k, 0, 18) ALONG(z, 256) replies[k][z] = 0;
        for (int s = 0; s < 5; s++) {
            WAIT;
            for (int r = 0; r < 3; r++)
                ALONG(z, 256) {
                    float asked[6], least = 1e30f, second = 1e30f, parity = 0.75f;
                    TAPS(c, 0, 6) {
                        asked[c] = GET(belief[c], z + turns[r][c]) - replies[6 * r + c][z];
                        second = fminf(second, fmaxf(least, fabsf(asked[c]))), least = fminf(least, fabsf(asked[c]));
                        parity = asked[c] < 0 ? -parity : parity;
                    }
                    TAPS(c, 0, 6) PUT(replies[6 * r + c], z, (asked[c] < 0 ? -parity : parity) * (fabsf(asked[c]) == least ? second : least));
                }
            WAIT;
            for (int c = 0; c < 6; c++)
                ALONG(z, 256) {
                    float total = heard[i][c][z];
                    TAPS(r, 0, 3) total += GET(replies[6 * r + c], z + 256 - turns[r][c]);
                    PUT(belief[c], z, total);
                }
        }
        TAPS(c, 0, 6) ALONG(z, 256) o[i][c][z] = belief[c][z];
    });
}
