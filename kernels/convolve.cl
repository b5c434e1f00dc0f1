/* Convolution with a large window, in two passes. A list of taps is their offsets, ended by -1, and their
 * weights. */

/* Sets `sums` to a block of the convolution. */
#define APPLY(sums, space, in, offsets, weights)                                                             \
    UNROLLED (int k = 0; k < PACKS; k++)                                                                     \
        sums[k] = 0;                                                                                         \
    for (long tap = 0, offset; (offset = offsets[tap]) >= 0; tap++)                                          \
        UNROLLED (int k = 0; k < PACKS; k++)                                                                 \
            sums[k] += weights[tap] * NTH(space, in + offset, k)

/* A task makes RUN results of the first pass, and from them `step` of the last, whose taps reach less than
 * the rest of the run. */
KERNEL apply_taps(global const T *restrict in, global const long *restrict first_offsets,
                  global const T *restrict first_weights, global const long *restrict last_offsets,
                  global const T *restrict last_weights, global T *restrict out, long step, long tasks)
{
    SHARED T halfway[RUN + RUN / 4] __attribute__((aligned(64)));
    long reach = 0; /* of the first pass: only what it reads last is not in the cache yet */
    for (long tap = 0; CPU && first_offsets[tap] >= 0; tap++)
        reach = first_offsets[tap];
    FOR_GROUP_TASKS (task, tasks) {
        Pack sums[PACKS];
        for (int at = 0; at < RUN; at += BLOCK) {
            APPLY(sums, global, in + task * step + at, first_offsets, first_weights);
            UNROLLED (int k = 0; k < PACKS; k++)
                NTH(SHARED, halfway + at, k) = sums[k];
        }
        SYNCHRONISE();
        for (int at = 0; at < RUN; at += BLOCK) {
            UNROLLED (int k = 0; k < PACKS; k++) {
                PREFETCH(&NTH(global, in + (task + 1) * step + reach + at, k));
                PREFETCH(&NTH(global, out + (task + 1) * step + at, k));
            }
            APPLY(sums, SHARED, halfway + at, last_offsets, last_weights);
            UNROLLED (int k = 0; k < PACKS; k++)
                if (at + k * APART + get_local_id(0) < step)
                    NTH(global, out + task * step + at, k) = sums[k];
        }
    }
}

/* Whether a matrix is the product of its column and its row through `pivot`, but for rounding. */
INLINE bool is_separable(global const T *w, long rows, long columns, long pivot)
{
    global const T *row = w + pivot / columns * columns, *column = w + pivot % columns;
    T error = 0, size = 0;
    for (long y = 0; y < rows; y++) {
        T scale = column[y * columns] / w[pivot];
        for (long x = 0; x < columns; x++) {
            T weight = w[y * columns + x], product = scale * row[x];
            error += (weight == 0) == (product == 0) ? fabs(weight - product) : INFINITY;
            size += fabs(weight);
        }
    }
    return error <= TOLERANCE * size;
}

/* Lists the weights of one line, backwards as convolution wants them, and without zeros, as SciPy does. */
INLINE void list_line(global const T *w, global const long *places, long count, long step, T divisor,
                      global long *offsets, global T *weights)
{
    for (long i = 0; i < count; i++) {
        T weight = w[(count - 1 - i) * step];
        if (weight != 0) {
            *offsets++ = places[i * step];
            *weights++ = weight / divisor;
        }
    }
    *offsets = -1;
}

/* Turns a matrix of weights into taps. If it is separable, the first pass gets its column and the last its
 * row. Otherwise the first pass does all, and the last only copies. */
KERNEL list_taps(global const T *w, global const long *places, long rows, long columns,
                 global long *first_offsets, global T *first_weights, global long *last_offsets,
                 global T *last_weights)
{
    if (get_global_id(0))
        return;
    long pivot = 0;
    T greatest = 0;
    for (long i = 0; i < rows * columns; i++)
        if (fabs(w[i]) > greatest) {
            greatest = fabs(w[i]);
            pivot = i;
        }
    if (is_separable(w, rows, columns, pivot)) {
        list_line(w + pivot % columns, places, rows, columns, 1, first_offsets, first_weights);
        list_line(w + pivot / columns * columns, places, columns, 1, w[pivot], last_offsets, last_weights);
    } else {
        list_line(w, places, rows * columns, 1, 1, first_offsets, first_weights);
        last_offsets[0] = 0;
        last_offsets[1] = -1;
        last_weights[0] = 1;
    }
}
