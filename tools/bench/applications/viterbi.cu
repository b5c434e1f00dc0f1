/* A thread walks a sequence to its end, with the moves in constant memory. A core walks four, to overlap their steps. */
#ifdef __CUDACC__
__constant__ float fixed_moves[16][16];
#define MOVES fixed_moves
#define BATCH 1
#define STATES(k) TAPS(k, 0, 16)
#else
#define MOVES moves
#define BATCH 4
#define STATES(k) _Pragma("omp simd") for (int k = 0; k < 16; k++)
#endif

RUN(unsigned char symbols[N][LENGTH], float moves[16][16], float emits[256][16], float o[N][16])
{
#ifdef __CUDACC__
    cudaMemcpyToSymbolAsync(fixed_moves, moves, sizeof fixed_moves, 0, cudaMemcpyDeviceToDevice);
#endif
    ITEMS(batch, (N + BATCH - 1) / BATCH, {
        float best[BATCH][16] = {0}, longer[16];
        for (int t = 0; t < LENGTH; t++)
            for (int b = 0; b < BATCH; b++) {
                const float *emitted = emits[symbols[min(BATCH * batch + b, N - 1)][t]];
                STATES(k) {
                    float reached = best[b][0] + MOVES[0][k];
                    TAPS(j, 1, 16) reached = fmaxf(reached, best[b][j] + MOVES[j][k]);
                    longer[k] = reached + emitted[k];
                }
                STATES(k) best[b][k] = longer[k];
            }
        for (int b = 0; b < BATCH; b++)
            STATES(k) o[min(BATCH * batch + b, N - 1)][k] = best[b][k];
    });
}
