/* Adds values of type IN into several tables of `bins` + 1 TALLY, which a map then sums. The last entry takes
 * what is out of range.
 *
 * RAW bytes are their own bins. Other values get the very bin that NumPy gives them: the nearest edge is
 * found in POSITION, worked out in EDGE as numpy.linspace does, and compared with the value as a VALUE. */
#pragma OPENCL FP_CONTRACT OFF

typedef struct {
    VALUE low, high;
    VALUE zoom; /* a power of two that keeps the range's width, and its inverse, finite; all below include it */
    POSITION scale, offset;
    EDGE first, step;
    int bins;
} Range;

INLINE Range range_of(global const EDGE *low, global const EDGE *high, int bins)
{
    EDGE first = RAW ? 0 : *low, last = RAW ? bins : *high;
    if (first == last) {
        first -= 0.5f;
        last += 0.5f;
    }
    VALUE width = last - first;
    Range range = {isfinite(first) && isfinite(last) ? first : NAN, last, isinf(width) ? 0.5f : first != last && isinf(bins / width) ? 0x1p64f : 1};
    range.first = first * range.zoom;
    EDGE zoomed = last * range.zoom - range.first;
    /* Where a number is too large for 0.5 to change it, all the edges are equal, and it lies in the last bin. */
    range.scale = zoomed != 0 ? bins / zoomed : 0;
    range.offset = zoomed != 0 ? 0.5f : bins;
    /* Only a double is sure to be divided exactly. */
    range.step = (WIDEST)zoomed / bins;
    range.bins = bins;
    return range;
}

INLINE int16 bins_of(WIDE(IN) values, Range range)
{
#if RAW
    return convert_int16(as_uchar16(values));
#else
    WIDE(VALUE) x = CONVERT(WIDE(VALUE))(values), zoomed = x * range.zoom;
    int16 nearest = convert_int16(CONVERT(WIDE(POSITION))(zoomed - (VALUE)range.first) * range.scale + range.offset);
    WIDE(VALUE) edge = CONVERT(WIDE(VALUE))(CONVERT(WIDE(EDGE))(nearest) * range.step + range.first);
    int16 bin = clamp(nearest + convert_int16(zoomed < edge), (int16)0, (int16)(range.bins - 1));
    return convert_int16(x >= range.low & x <= range.high) ? bin : (int16)range.bins;
#endif
}

#define HISTOGRAM_PARAMETERS                                                                                 \
    global const IN *restrict in, global const WEIGHT *restrict weights, global const EDGE *low,             \
        global const EDGE *high, global TALLY *restrict tables, long count, long bins, long copies

#define BATCH (CPU ? 128 : 16)

/* Each work-item fills `copies` tables of its own (1 or 4), so that equal values in a row do not wait for
 * each other. They start as zeros. The order of its sums is fixed. */
KERNEL tally_apart(HISTOGRAM_PARAMETERS)
{
    Range range = range_of(low, high, bins);
    global TALLY *table = tables + get_global_id(0) * copies * (bins + 1);
    long spread = copies > 1 ? bins + 1 : 0;
    long at = share(count, get_global_id(0), get_global_size(0));
    long end = share(count, get_global_id(0) + 1, get_global_size(0));
    for (; at + BATCH <= end; at += BATCH) {
#if RAW
        global const uchar *found = (global const uchar *)in + at;
#else
        uint found[BATCH];
        UNROLLED (int k = 0; k < BATCH / 16; k++)
            SIXTEEN(private, int, found + 16 * k) = bins_of(SIXTEEN(global, IN, in + at + 16 * k), range);
#endif
        for (int i = 0; i < BATCH; i += 8)
            UNROLLED (int k = 0; k < 8; k++)
                (table + k % 4 * spread)[found[i + k]] += WEIGHTED ? weights[at + i + k] : 1;
    }
    for (; at < end; at++)
        table[bins_of((WIDE(IN))in[at], range).s0] += WEIGHTED ? weights[at] : 1;
}

#if !CPU && !WEIGHTED

typedef WIDE(IN) Sixteen __attribute__((aligned(16)));

/* Counts a group's share of the values with atomics, wherever `table` lies. */
#define COUNT_INTO(table)                                                                                    \
    Range range = range_of(low, high, bins);                                                                 \
    for (long i = get_global_id(0); i < count / 16; i += get_global_size(0)) {                               \
        int found[16];                                                                                       \
        vstore16(bins_of(((global const Sixteen *)in)[i], range), 0, found);                                 \
        UNROLLED (int k = 0; k < 16; k++)                                                                    \
            atomic_inc(table + found[k]);                                                                    \
    }                                                                                                        \
    for (long i = count / 16 * 16 + get_global_id(0); i < count; i += get_global_size(0))                    \
        atomic_inc(table + bins_of((WIDE(IN))in[i], range).s0)

/* Each group fills a table of its own. */
KERNEL count_locally(HISTOGRAM_PARAMETERS, local uint *counts)
{
    for (int i = get_local_id(0); i <= bins; i += GROUP)
        counts[i] = 0;
    SYNCHRONISE();
    COUNT_INTO(counts);
    SYNCHRONISE();
    for (int i = get_local_id(0); i <= bins; i += GROUP)
        tables[get_group_id(0) * (bins + 1) + i] = counts[i];
}

/* The groups share `copies` tables, which start as zeros. */
KERNEL count_globally(HISTOGRAM_PARAMETERS)
{
    global uint *counts = tables + get_group_id(0) % copies * (bins + 1);
    COUNT_INTO(counts);
}

#endif
