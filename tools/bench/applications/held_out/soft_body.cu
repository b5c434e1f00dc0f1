/* One pass over the elements. A GPU adds their forces by atomics; each core has its own array, and those are summed. */
enum { NODES = (N + 1) * (N + 1) * (N + 1), ELEMENTS = 6 * N * N * N };

#define MATRIX(name, term) \
    float name[3][3] = {{0}}; \
    TAPS(i, 0, 3) TAPS(j, 0, 3) TAPS(k, 0, 3) name[i][j] += term

FUNCTION void element(float (*places)[3], const int *corners, float (*inverse)[3], float volume, float (*pulls)[3])
{
    MATRIX(f, (places[corners[k + 1]][i] - places[corners[0]][i]) * inverse[k][j]);
    MATRIX(stress, f[k][i] * f[k][j]);
    float trace = (stress[0][0] + stress[1][1] + stress[2][2] - 3) / 2;
    TAPS(i, 0, 3) stress[i][i] += 1.5f * trace - 1;
    MATRIX(piola, f[i][k] * stress[k][j]);
    MATRIX(push, piola[i][k] * inverse[j][k]);
    TAPS(i, 0, 3) {
        TAPS(j, 0, 3) pulls[j + 1][i] = -volume * push[i][j];
        pulls[0][i] = -(pulls[1][i] + pulls[2][i] + pulls[3][i]);
    }
}

RUN(float places[NODES][3], int corners[ELEMENTS][4], float inverse[ELEMENTS][3][3], float *volume, float *o)
{
#ifdef __CUDACC__
    LINE(at, 3 * NODES, o[at] = 0);
    LINE(e, ELEMENTS, {
        float pulls[4][3];
        element(places, corners[e], inverse[e], volume[e], pulls);
        TAPS(j, 0, 4) {
            float *node = o + 3 * corners[e][j];
            TAPS(i, 0, 3) atomicAdd(node + i, pulls[j][i]);
        }
    });
#else
    int cores = omp_get_max_threads();
    SCRATCH(float, own, cores, [3 * NODES]);
    ITEMS(core, cores, {
        memset(own[core], 0, sizeof own[core]);
        for (long e = (long)ELEMENTS * core / cores, end = (long)ELEMENTS * (core + 1) / cores; e < end; e++) {
            float pulls[4][3];
            element(places, corners[e], inverse[e], volume[e], pulls);
            TAPS(j, 0, 4) TAPS(i, 0, 3) own[core][3 * corners[e][j] + i] += pulls[j][i];
        }
    });
    COLUMNS(3 * NODES) {
        ACROSS(at) o[at] = own[0][at];
        for (int core = 1; core < cores; core++)
            ACROSS(at) o[at] += own[core][at];
    }
#endif
}
