/* Sorts each row of a (rows, length) array of T: sort_tiles sorts runs of `run` elements with a bitonic
 * network, and each launch of merge_runs doubles the runs. */

INLINE void order(Keys *a, Keys *b)
{
    Keys least = min(*a, *b);
    *b = max(*a, *b);
    *a = least;
}

/* Sorts a bitonic sequence of 2^stages packs, in every lane. */
INLINE void merge_packs(Keys *v, const int stages)
{
    UNROLLED (int stage = stages - 1; stage >= 0; stage--)
        UNROLLED (int i = 0; i < 1 << stages; i++)
            if (!(i >> stage & 1))
                order(&v[i], &v[i | 1 << stage]);
}

/* Sorts 16 packs, in every lane, with Batcher's odd-even network. */
INLINE void sort_packs(Keys *v)
{
    UNROLLED (int size = 0; size < 4; size++)
        UNROLLED (int stage = size; stage >= 0; stage--)
            UNROLLED (int i = 0; i < 16; i++) {
                int j = i + (1 << stage);
                if ((i >> stage & 1) == (stage < size) && i >> (size + 1) == j >> (size + 1))
                    order(&v[i], &v[j]);
            }
}

/* A tile is `count` packs: one work-item's on a CPU, and a group's on a GPU. */
#if CPU
#define SPACED(i) (i)
#define FOR_SHARE(i, count) for (int i = 0; i < (count); i++)
#else
#define SPACED(i) ((i) + ((i) >> 4))
#define FOR_SHARE(i, count) for (int i = get_local_id(0); i < (count); i += GROUP)
#endif

/* The stages of a bitonic merge at distances from 2^(low + stages - 1) down to 2^low, in one visit. */
INLINE void merge_stages(SHARED Keys *tile, int count, int low, const int stages)
{
    FOR_SHARE (i, count >> stages) {
        SHARED Keys *first = tile + SPACED((i >> low << (low + stages)) + (i & ((1 << low) - 1)));
        Keys v[16];
        UNROLLED (int k = 0; k < 1 << stages; k++)
            v[k] = first[k * SPACED(1 << low)];
        merge_packs(v, stages);
        UNROLLED (int k = 0; k < 1 << stages; k++)
            first[k * SPACED(1 << low)] = v[k];
    }
}

/* The stages at distances from 2^(level - 1) down to 16. */
INLINE void merge_far(SHARED Keys *tile, int count, int level)
{
    while (level > 4) {
        int stages = level - 4 >= 4 && !CPU ? 4 : min(level - 4, 3);
        level -= stages;
        if (stages == 1)
            merge_stages(tile, count, level, 1);
        else if (stages == 2)
            merge_stages(tile, count, level, 2);
        else if (stages == 3 || CPU)
            merge_stages(tile, count, level, 3);
        else
            merge_stages(tile, count, level, 4);
        SYNCHRONISE();
    }
}

/* Blocks that the network wants in falling order are kept with their bits inverted, so that every comparison
 * goes the same way. This says where that holds while blocks of 2^level are merged. On a CPU, a pack's lanes
 * count as the highest bits of an element's place. */
INLINE Keys inverted(int pack, int count, int level, int last_level)
{
#if CPU
    int16 place = LANES(int) * count + pack;
#else
    int place = pack;
#endif
    return CONVERT(PACK(KEY))(-(place >> level & (level < last_level ? 1 : 0)));
}

/* The last four stages of a level, or all of the first four levels. */
INLINE void merge_near(SHARED Keys *tile, int count, int level, int last_level, const bool unsorted)
{
    FOR_SHARE (i, count / 16) {
        Keys now = inverted(16 * i, count, level, last_level), v[16];
        UNROLLED (int k = 0; k < 16; k++)
            v[k] = tile[SPACED(16 * i) + k] ^ (unsorted ? now : (Keys)0);
        if (unsorted)
            sort_packs(v);
        else
            merge_packs(v, 4);
        Keys change = now ^ inverted(16 * i, count, level + 1, last_level);
        UNROLLED (int k = 0; k < 16; k++)
            tile[SPACED(16 * i) + k] = v[k] ^ change;
    }
    SYNCHRONISE();
}

/* Two neighbouring runs of a row, and where in their merged order a task starts. */
typedef struct {
    long start, middle, end, done;
} Pair;

/* A task is `piece` elements of the output; a piece divides two runs. */
INLINE Pair pair_of(long task, long length, long run, long piece)
{
    long pieces = ceil_div(length, piece), row = task / pieces * length, at = task % pieces * piece;
    long start = at & -(2 * run);
    return (Pair){row + start, row + min(start + run, length), row + min(start + 2 * run, length),
                  at - start};
}

/* How many of the elements before a task come from the first run. */
INLINE long taken_from_first(global const T *in, Pair pair)
{
    long low = max(pair.done - (pair.end - pair.middle), 0L), high = min(pair.done, pair.middle - pair.start);
    while (low < high) {
        long i = (low + high) / 2;
        Values a = in[pair.start + i], b = in[pair.middle + pair.done - 1 - i];
        Keys order[2] = {KEYS_OF(a), KEYS_OF(b)};
        if (*(KEY *)&order[0] <= *(KEY *)&order[1])
            low = i + 1;
        else
            high = i;
    }
    return low;
}

#if CPU

/* One stage between lanes that are 2^stage apart. */
INLINE Keys order_lanes(Keys v, const int stage)
{
    Keys other = stage == 0   ? v.s1032547698badcfe
                 : stage == 1 ? v.s23016745ab89efcd
                 : stage == 2 ? v.s45670123cdef89ab
                              : v.s89abcdef01234567;
    return (LANES(KEY) & (KEY)(1 << stage)) != (KEY)0 ? max(v, other) : min(v, other);
}

INLINE void merge_lanes(SHARED Keys *tile, int count, int stages)
{
    for (int i = 0; i < count; i++) {
        Keys v = tile[i];
        UNROLLED (int stage = 3; stage >= 0; stage--)
            if (stage < stages)
                v = order_lanes(v, stage);
        tile[i] = v;
    }
}

INLINE void sort_run(global const T *in, global T *out, int size, SHARED Keys *tile)
{
    int levels = max(32 - (int)clz(size - 1), 8), pack_levels = levels - 4, count = 1 << pack_levels;
    for (int i = 0; i < count; i++)
        tile[i] = load_keys(in, 16 * i, size);
    merge_near(tile, count, 4, levels, true);
    for (int level = 5; level <= levels; level++) {
        if (level > pack_levels)
            merge_lanes(tile, count, level - pack_levels);
        merge_far(tile, count, min(level, pack_levels));
        merge_near(tile, count, level, levels, false);
    }
    for (int i = 0; i < count; i += 16) {
        Keys v[16];
        UNROLLED (int k = 0; k < 16; k++)
            v[k] = tile[i + k];
        TRANSPOSE(Keys, v);
        UNROLLED (int k = 0; k < 16; k++)
            tile[i + k] = v[k];
    }
    for (int lane = 0; lane < 16; lane++)
        for (int i = 0; i < count; i += 16)
            store_keys(tile[i + lane], out, lane * count + i, size);
}

KERNEL sort_tiles(global const T *in, global T *out, long rows, long length, long run)
{
    Keys tile[TILE / 16];
    long runs = ceil_div(length, run);
    FOR_TASKS (task, rows * runs) {
        long first = task % runs * run, at = task / runs * length + first;
        sort_run(in + at, out + at, min(run, length - first), tile);
    }
}

/* Sorts along the middle axis of an (outer, length, inner) array instead, with a line in each lane. A task takes `abreast`
 * packs of lines, so that it reads more than one cache line of each row. Each is filled up to 2^levels. */
KERNEL sort_columns(global const T *in, global T *out, long outer, long length, long inner, long levels, long abreast)
{
    Keys tile[TILE / 16];
    long strips = ceil_div(inner, 16 * abreast);
    int count = 1 << levels;
    FOR_TASKS (task, outer * strips) {
        long first = task % strips * 16 * abreast, start = task / strips * length * inner;
        int packs = min(ceil_div(inner - first, 16), abreast);
        for (int i = 0; i < count; i++)
            for (int k = 0; k < packs; k++) {
                PREFETCH(in + start + (i + 4) * inner + first + 16 * k);
                tile[k * count + i] = load_keys(in + start + i * inner, first + 16 * k, i < length ? inner : 0);
            }
        for (Keys *lines = tile; lines < tile + packs * count; lines += count) {
            merge_near(lines, count, 4, levels, true);
            for (int level = 5; level <= levels; level++) {
                merge_far(lines, count, level);
                merge_near(lines, count, level, levels, false);
            }
        }
        for (int i = 0; i < length; i++)
            for (int k = 0; k < packs; k++) {
                long x = first + 16 * k;
                if (x + 16 <= inner)
                    STREAM(T, VALUES_OF(tile[k * count + i]), out + start + i * inner + x, outer * length * inner);
                else
                    store_keys(tile[k * count + i], out + start + i * inner, x, inner);
            }
    }
}

#define BLOCK_STAGES 3
#define BLOCK (1 << BLOCK_STAGES)

/* The checks at the end of a run stay in a loop of their own, out of the way of the usual case. */
INLINE void load_block(Keys *v, global const T *in, long at, long end)
{
    Keys last[BLOCK];
    if (at + 16 * BLOCK <= end) {
        UNROLLED (int k = 0; k < BLOCK; k++)
            v[k] = KEYS_OF(SIXTEEN(global, T, in + at + 16 * k));
        return;
    }
#pragma nounroll
    for (int k = 0; k < BLOCK; k++)
        last[k] = load_keys(in, at + 16 * k, end);
    UNROLLED (int k = 0; k < BLOCK; k++)
        v[k] = last[k];
}

INLINE void store_block(const Keys *v, global T *out, long at, long end, long all)
{
    Keys last[BLOCK];
    if (at + 16 * BLOCK <= end) {
        UNROLLED (int k = 0; k < BLOCK; k++)
            STREAM(T, VALUES_OF(v[k]), out + at + 16 * k, all);
        return;
    }
    UNROLLED (int k = 0; k < BLOCK; k++)
        last[k] = v[k];
#pragma nounroll
    for (int k = 0; k < BLOCK; k++)
        store_keys(last[k], out, at + 16 * k, end);
}

/* The lesser of each element of one block and of the other backwards are the next block of the output, as a
 * bitonic sequence. */
KERNEL merge_runs(global const T *in, global const long *splits, global T *out, long rows, long length,
                  long run)
{
    FOR_TASKS (task, rows * ceil_div(length, TILE)) {
        Pair pair = pair_of(task, length, run, TILE);
        long a = pair.start + splits[task], b = pair.middle + pair.done - splits[task];
        long at = pair.start + pair.done, end = min(at + TILE, pair.end);
        for (; at < end; at += 16 * BLOCK) {
            Keys v[BLOCK], w[BLOCK], from_a = 0;
            load_block(v, in, a, pair.middle);
            load_block(w, in, b, pair.end);
            UNROLLED (int k = 0; k < BLOCK; k++) {
                Keys other = w[BLOCK - 1 - k].sfedcba9876543210;
                from_a -= AS(WIDE(KEY))(v[k] <= other);
                v[k] = min(v[k], other);
            }
            uchar16 counts = convert_uchar16(from_a);
            int taken = (as_ulong(counts.lo) + as_ulong(counts.hi)) * 0x0101010101010101UL >> 56;
            a += taken;
            b += 16 * BLOCK - taken;
            merge_packs(v, BLOCK_STAGES);
            UNROLLED (int k = 0; k < BLOCK; k++)
                UNROLLED (int stage = 3; stage >= 0; stage--)
                    v[k] = order_lanes(v[k], stage);
            store_block(v, out, at, end, rows * length);
        }
    }
}

#else

#define EACH (TILE / GROUP)

/* A group takes a tile: one run of a long row, or several short rows that each fill up a run. */
KERNEL sort_tiles(global const T *in, global T *out, long rows, long length, long run)
{
    local KEY tile[SPACED(TILE)];
    int levels = 31 - clz((int)run), id = get_local_id(0);
    long runs = ceil_div(length, run), row = get_group_id(0) / runs * (TILE >> levels);
    long first = get_group_id(0) % runs * run, start = row * length + first;
    int width = min(run, length - first), size = min((long)(TILE >> levels), rows - row) * width;
    UNROLLED (int k = 0; k < EACH; k++) {
        int i = k * GROUP + id, column = i & ((1 << levels) - 1);
        tile[SPACED(i)] = load_keys(in + start, (i >> levels) * width + column, column < width ? size : 0);
    }
    SYNCHRONISE();
    merge_near(tile, TILE, 4, levels, true);
    for (int level = 5; level <= levels; level++) {
        merge_far(tile, TILE, level);
        merge_near(tile, TILE, level, levels, false);
    }
    UNROLLED (int k = 0; k < EACH; k++) {
        int i = k * GROUP + id, column = i & ((1 << levels) - 1);
        store_keys(tile[SPACED(i)], out + start, (i >> levels) * width + column, column < width ? size : 0);
    }
}

/* A group's part of the first run, followed by its part of the second backwards, is a bitonic sequence. */
KERNEL merge_runs(global const T *in, global const long *splits, global T *out, long rows, long length,
                  long run)
{
    local KEY tile[SPACED(TILE)];
    long task = get_group_id(0);
    Pair pair = pair_of(task, length, run, TILE);
    long at = pair.start + pair.done, split = splits[task];
    int size = min(pair.end - at, (long)TILE), id = get_local_id(0), levels = 31 - clz(TILE);
    int from_a = (at + size < pair.end ? splits[task + 1] : pair.middle - pair.start) - split;
    global const T *a = in + pair.start + split, *b = in + pair.middle + pair.done - split;
    UNROLLED (int k = 0; k < EACH; k++) {
        int i = k * GROUP + id;
        bool in_a = i < from_a;
        tile[SPACED(i)] = load_keys(in_a ? a : b, in_a ? i : TILE - 1 - i, in_a ? from_a : size - from_a);
    }
    SYNCHRONISE();
    merge_far(tile, TILE, levels);
    merge_near(tile, TILE, levels, levels, false);
    UNROLLED (int k = 0; k < EACH; k++)
        store_keys(tile[SPACED(k * GROUP + id)], out + at, k * GROUP + id, size);
}

#endif

/* Comes before each merge_runs. */
KERNEL split_runs(global const T *in, global long *splits, long rows, long length, long run)
{
    FOR_TASKS (task, rows * ceil_div(length, TILE))
        splits[task] = taken_from_first(in, pair_of(task, length, run, TILE));
}
