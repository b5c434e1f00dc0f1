/* Moves the rows of a (rows, width) array of UNIT whose byte in `keep` is not 0 to the front, and writes zeros after
 * them. A task is `tile` rows. count_kept comes first, and move_kept also gives their number. Each task writes as
 * many rows of zeros as it drops. */

#define SELECT_PARAMETERS                                                                                    \
    global const UNIT *restrict in, global const uchar *restrict keep, global UNIT *restrict out,            \
        global long *restrict count, long rows, long width, long tile

typedef struct {
    long first, rows;
    long to, kept, zeros; /* where its rows go, how many they are, and where its zeros go */
} Task;

/* Of `all` the kept rows, it has those from number `to` up to `end`. */
INLINE Task task_of(long task, long to, long end, long all, long rows, long tile)
{
    long first = task * tile;
    return (Task){first, min(tile, rows - first), to, end - to, all + first - to};
}

#if CPU

INLINE int kept_between(global const uchar *keep, long i, long end)
{
    int count = 0;
    for (; i + 64 <= end; i += 64)
        count += popcount(NONZERO_BITS(uchar, keep + i));
    for (; i < end; i++)
        count += keep[i] != 0;
    return count;
}

KERNEL count_kept(global const uchar *restrict keep, global int *restrict counts, long rows, long tile)
{
    FOR_TASKS (task, ceil_div(rows, tile))
        counts[task] = kept_between(keep, task * tile, min(task * tile + tile, rows));
}

#if defined __AVX2__ && WIDTH == 1 && UNIT_BYTES == 4
#define PERMUTES
#define SPILL 16 /* elements that move_by_permutes may store after the chosen ones */

/* For each byte, the places of its set bits, four bits to a place. */
INLINE void list_places(uint *places)
{
    places[0] = 0;
    for (uint bits = 1; bits < 256; bits++)
        places[bits] = places[bits & (bits - 1)] << 4 | __builtin_ctz(bits);
}

/* Moves the chosen ones of 64 elements, a vector at a time. */
INLINE void move_by_permutes(global UNIT *to, global const UNIT *from, ulong bits, const uint *places)
{
#ifdef __AVX512F__
    UNROLLED (int i = 0; i < 64; i += 16) {
        ushort chosen = bits >> i;
        int16 all = SIXTEEN(global, int, from + i);
        SIXTEEN(global, int, to) = __builtin_ia32_compresssi512_mask(all, all, chosen);
        to += popcount(chosen);
    }
#else
    UNROLLED (int i = 0; i < 64; i += 8) {
        uint chosen = bits >> i & 0xff;
        int8 order = as_int8((uint8)(places[chosen]) >> (uint8)(0, 4, 8, 12, 16, 20, 24, 28));
        VECTOR_AT(global, int8, to) = __builtin_ia32_permvarsi256(VECTOR_AT(global, int8, from + i), order);
        to += popcount(chosen);
    }
#endif
}
#endif

INLINE void copy_row(global UNIT *restrict to, global const UNIT *restrict from, long width)
{
    for (long x = 0; x < width; x++)
        to[x] = from[x];
}

/* WIDTH is `width` where that is small, and else 0. The counts are so few that each work-item sums them itself.
 * A lone task is given none, and counts its own rows. */
KERNEL move_kept(SELECT_PARAMETERS, global const int *restrict counts)
{
    long tasks = ceil_div(rows, tile), own = share(tasks, get_global_id(0), get_global_size(0)), before = 0, all = 0;
    for (long task = 0; task < tasks; task++) {
        before += task < own ? counts[task] : 0;
        all += counts ? counts[task] : kept_between(keep, 0, rows);
    }
#ifdef PERMUTES
    uint places[256];
    list_places(places);
#endif
    if (get_global_id(0) == 0)
        *count = all;
    width = WIDTH ? WIDTH : width;
    FOR_TASKS (task, tasks) {
        Task t = task_of(task, before, counts ? before + counts[task] : all, all, rows, tile);
        before += t.kept;
        global UNIT *to = out + t.to * width;
        long i = t.first;
        for (; i + 64 <= t.first + t.rows; i += 64) {
            ulong bits = NONZERO_BITS(uchar, keep + i);
            if (bits == ~0UL) {
                for (long x = 0; x < 64 * width; x += 16, to += 16)
                    SIXTEEN(global, UNIT, to) = SIXTEEN(global, UNIT, in + i * width + x);
                continue;
            }
#ifdef PERMUTES
            if (popcount(bits) > 12 && to + popcount(bits) + SPILL <= out + before) {
                move_by_permutes(to, in + i, bits, places);
                to += popcount(bits);
                continue;
            }
#endif
            /* A loop of known length ends with a branch that the processor can settle early. */
            _Pragma("nounroll") for (int left = popcount(bits); left > 0; left--, bits &= bits - 1, to += width)
                copy_row(to, in + (i + __builtin_ctzl(bits)) * width, width);
        }
        for (; i < t.first + t.rows; i++)
            if (keep[i]) {
                copy_row(to, in + i * width, width);
                to += width;
            }
        long x = t.zeros * width, end = x + (t.rows - t.kept) * width;
        for (; x < end && x % 16; x++)
            out[x] = 0;
        for (; x + 16 <= end; x += 16)
            STREAM(UNIT, (WIDE(UNIT))0, out + x, rows * width);
        for (; x < end; x++)
            out[x] = 0;
    }
}

#else

/* A group takes a task, of at most 16 rows for each work-item. */

/* A bit for each of the work-item's rows. */
INLINE uint kept_bits(global const uchar *keep, long rows)
{
    uint bits = 0;
    UNROLLED (int k = 0; k < 16; k++) {
        int i = get_local_id(0) * 16 + k;
        bits |= (uint)(i < rows && keep[i]) << k;
    }
    return bits;
}

KERNEL count_kept(global const uchar *restrict keep, global int *restrict counts, long rows, long tile)
{
    local int sums[GROUP];
    long first = get_group_id(0) * tile;
    int count = popcount(kept_bits(keep + first, min(tile, rows - first)));
    SUM_ITEMS(count, sums, 0, 1);
    if (get_local_id(0) == GROUP - 1)
        counts[get_group_id(0)] = count;
}

/* `ends` is the running sum of the counts. */
KERNEL move_kept(SELECT_PARAMETERS, global const long *restrict ends)
{
    local int sums[GROUP];
    local ushort sources[16 * GROUP];
    long task = get_group_id(0), all = ends[get_num_groups(0) - 1];
    if (get_global_id(0) == 0)
        *count = all;
    Task t = task_of(task, task ? ends[task - 1] : 0, ends[task], all, rows, tile);
    uint bits = kept_bits(keep + t.first, t.rows);
    int end = popcount(bits);
    SUM_ITEMS(end, sums, 0, 1);
    for (; bits; bits ^= 0x80000000U >> clz(bits))
        sources[--end] = get_local_id(0) * 16 + 31 - clz(bits);
    SYNCHRONISE();
    width = WIDTH ? WIDTH : width;
    for (long x = get_local_id(0); x < t.kept * width; x += GROUP) {
        long row = quotient(x, width);
        out[t.to * width + x] = in[(t.first + sources[row] - row) * width + x];
    }
    for (long x = get_local_id(0); x < (t.rows - t.kept) * width; x += GROUP)
        out[t.zeros * width + x] = 0;
}

#endif
