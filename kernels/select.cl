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

KERNEL count_kept(global const uchar *restrict keep, global int *restrict counts, long rows, long tile)
{
    FOR_TASKS (task, ceil_div(rows, tile)) {
        long i = task * tile, end = min(i + tile, rows);
        short16 sums = 0;
        for (; i + 16 <= end; i += 16)
            sums -= convert_short16(SIXTEEN(global, uchar, keep + i) != (uchar)0);
        short4 fewer = sums.s0123 + sums.s4567 + sums.s89ab + sums.scdef;
        int count = fewer.x + fewer.y + fewer.z + fewer.w;
        for (; i < end; i++)
            count += keep[i] != 0;
        counts[task] = count;
    }
}

INLINE void copy_row(global UNIT *restrict to, global const UNIT *restrict from, long width)
{
    for (long x = 0; x < width; x++)
        to[x] = from[x];
}

/* WIDTH is `width` where that is small, and else 0. The counts are so few that each work-item sums them itself. */
KERNEL move_kept(SELECT_PARAMETERS, global const int *restrict counts)
{
    long tasks = ceil_div(rows, tile), own = share(tasks, get_global_id(0), get_global_size(0)), before = 0, all = 0;
    for (long task = 0; task < tasks; task++) {
        before += task < own ? counts[task] : 0;
        all += counts[task];
    }
    if (get_global_id(0) == 0)
        *count = all;
    width = WIDTH ? WIDTH : width;
    FOR_TASKS (task, tasks) {
        Task t = task_of(task, before, before + counts[task], all, rows, tile);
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
