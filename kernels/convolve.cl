/* Convolution in REAL with a large window. A list of taps is their offsets, ended by -1, and their weights. */

KERNEL apply_taps(global const REAL *restrict in, global const long *restrict offsets,
                  global const REAL *restrict weights, global REAL *restrict out, long blocks)
{
    FOR_BLOCKS (at, blocks) {
        PACK(REAL) sums[PACKS];
        UNROLLED (int k = 0; k < PACKS; k++)
            sums[k] = 0;
        for (long tap = 0, offset; (offset = offsets[tap]) >= 0; tap++)
            UNROLLED (int k = 0; k < PACKS; k++)
                sums[k] += weights[tap] * PACK_AT(global, REAL, in + at + offset + k * APART);
        UNROLLED (int k = 0; k < PACKS; k++)
            PACK_AT(global, REAL, out + at + k * APART) = sums[k];
    }
}

/* Whether a matrix is the product of its column and its row through `pivot`, but for rounding. */
INLINE bool is_separable(global const REAL *w, long rows, long columns, long pivot)
{
    global const REAL *row = w + pivot / columns * columns, *column = w + pivot % columns;
    REAL error = 0, size = 0;
    for (long y = 0; y < rows; y++) {
        REAL scale = column[y * columns] / w[pivot];
        for (long x = 0; x < columns; x++) {
            REAL weight = w[y * columns + x], product = scale * row[x];
            error += (weight == 0) == (product == 0) ? fabs(weight - product) : INFINITY;
            size += fabs(weight);
        }
    }
    return error <= TOLERANCE * size;
}

/* Lists the weights of one line, backwards as convolution wants them, and without zeros, as SciPy does. */
INLINE void list_line(global const REAL *w, global const long *places, long count, long step, REAL divisor,
                      global long *offsets, global REAL *weights)
{
    for (long i = 0; i < count; i++) {
        REAL weight = w[(count - 1 - i) * step];
        if (weight != 0) {
            *offsets++ = places[i * step];
            *weights++ = weight / divisor;
        }
    }
    *offsets = -1;
}

/* Turns a matrix of weights into taps. Where there is a first pass, it gets the row of a separable matrix and
 * the last pass its column; for any other matrix the first pass only copies. */
KERNEL list_taps(global const REAL *w, global const long *places, long rows, long columns,
                 global long *first_offsets, global REAL *first_weights, global long *offsets,
                 global REAL *weights)
{
    if (get_global_id(0))
        return;
    long pivot = 0;
    REAL greatest = 0;
    for (long i = 0; first_offsets && i < rows * columns; i++)
        if (fabs(w[i]) > greatest) {
            greatest = fabs(w[i]);
            pivot = i;
        }
    if (first_offsets && is_separable(w, rows, columns, pivot)) {
        list_line(w + pivot / columns * columns, places, columns, 1, 1, first_offsets, first_weights);
        list_line(w + pivot % columns, places, rows, columns, w[pivot], offsets, weights);
        return;
    }
    list_line(w, places, rows * columns, 1, 1, offsets, weights);
    if (first_offsets) {
        first_offsets[0] = 0;
        first_offsets[1] = -1;
        first_weights[0] = 1;
    }
}
