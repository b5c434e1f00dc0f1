/* A pass over the links a step. A GPU adds atomically, and each thread of a CPU into totals of its own. */
#define LINKS (16 * N)
#ifdef __CUDACC__
#define COPIES 1
#define SCATTER(at, value) LINE(k, LINKS, atomicAdd(&totals[0][at], value))
#else
#define COPIES omp_get_max_threads()
#define SCATTER(at, value) \
    COLUMNS(LINKS) \
        for (int k = left; k < right; k++) \
            totals[part][at] += value
#endif

RUN(float *start, int *sources, int *targets, float *o)
{
    const int copies = COPIES;
    SCRATCH(float, totals, copies, [N]);
    SCRATCH(float, degree, N, );
    SCRATCH(float, share, N, );
    EACH(copy, copies, i, N, totals[copy][i] = 0);
    for (int s = 0; s <= 10; s++) {
        if (s == 0) {
            SCATTER(sources[k], 1.f);
        } else {
            SCATTER(targets[k], share[sources[k]]);
        }
        for (int copy = 1; copy < copies; copy++)
            LINE(i, N, totals[0][i] += totals[copy][i], totals[copy][i] = 0);
        if (s == 0) {
            LINE(i, N, degree[i] = totals[0][i], share[i] = start[i] / degree[i], totals[0][i] = 0);
        } else {
            LINE(i, N, o[i] = 0.15f + 0.85f * totals[0][i], share[i] = o[i] / degree[i], totals[0][i] = 0);
        }
    }
}
