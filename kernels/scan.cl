/* Running sums, of type SUM, along the middle axis of an (outer, length, inner) array of IN.
 *
 * Each line is cut into `pieces` of `piece` elements. A first launch with `out` null stores each piece's sum in
 * `totals`. The next gets the running sums of those as `before`. With one piece, both are null. */

#define SCAN_PARAMETERS                                                                                      \
    global const IN *restrict in, global const SUM *restrict before, global SUM *restrict totals,            \
        global SUM *restrict out, long outer, long length, long inner, long piece, long pieces, long strip

#if CPU

INLINE WIDE(SUM) running_sums(WIDE(SUM) v)
{
    v += (WIDE(SUM))((SUM)0, v.s012, v.s3456, v.s789abcde);
    v += (WIDE(SUM))((SUM)0, (SUM)0, v.s01, v.s2345, v.s6789abcd);
    v += (WIDE(SUM))((JOIN(SUM, 4))0, v.s0123, v.s456789ab);
    return v + (WIDE(SUM))((JOIN(SUM, 8))0, v.lo);
}

INLINE SUM sum_run(global const IN *in, long count)
{
    WIDE(SUM) sums[4] = {0, 0, 0, 0};
    long i = 0;
    for (; i + 64 <= count; i += 64)
        UNROLLED (int k = 0; k < 4; k++)
            sums[k] += CONVERT(WIDE(SUM))(SIXTEEN(global, IN, in + i + 16 * k));
    SUM sum = running_sums(sums[0] + sums[1] + (sums[2] + sums[3])).sf;
    for (; i < count; i++)
        sum += in[i];
    return sum;
}

INLINE void scan_run(global const IN *in, global SUM *out, long count, SUM start, long all)
{
    WIDE(SUM) carry = 0;
    long i = 0;
    for (; i + 16 <= count; i += 16) {
        WIDE(SUM) sums = running_sums(CONVERT(WIDE(SUM))(SIXTEEN(global, IN, in + i)));
        STREAM(SUM, sums + carry + start, out + i, all);
        carry += sums.sf;
    }
    for (SUM sum = carry.s0; i < count; i++) {
        sum += in[i];
        out[i] = sum + start;
    }
}

/* For an `inner` of 1. */
KERNEL scan_rows(SCAN_PARAMETERS)
{
    FOR_TASKS (task, outer * pieces) {
        long first = task % pieces * piece, at = task / pieces * length + first;
        long count = min(piece, length - first);
        if (out)
            scan_run(in + at, out + at, count, first ? before[task - 1] : 0, outer * length);
        else
            totals[task] = sum_run(in + at, count);
    }
}

#else

/* A group takes TILE elements at a time. Each work-item sums EACH in a row; the gaps avoid bank conflicts. */
#define EACH (TILE / GROUP)
#define SPACED(i) ((i) + (i) / 32)

/* The sum of `value` over the work-items from `from` to this one. All such sums are left in `sums`. */
INLINE SUM sum_items(local SUM *sums, SUM value, int from)
{
    int id = get_local_id(0);
    sums[id] = value;
    UNROLLED (int distance = 1; distance < GROUP; distance *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        value += id - distance >= from ? sums[id - distance] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[id] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

INLINE void load_tile(SUM *mine, global const IN *in, int count)
{
    UNROLLED (int k = 0; k < EACH; k++) {
        int i = k * GROUP + get_local_id(0);
        mine[k] = i < count ? in[i] : 0;
    }
}

/* Scans `count` elements, starting afresh after every `width`, and adds `start`. Returns the last sum. */
INLINE SUM scan_tile(global const IN *in, global SUM *out, int count, int width, SUM start, local SUM *tile,
                     local SUM *sums)
{
    int id = get_local_id(0);
    SUM mine[EACH];
    load_tile(mine, in, count);
    UNROLLED (int k = 0; k < EACH; k++)
        tile[SPACED(k * GROUP + id)] = mine[k];
    barrier(CLK_LOCAL_MEM_FENCE);

    int first_column = id * EACH % width, column = first_column;
    SUM sum = 0;
    UNROLLED (int k = 0; k < EACH; k++) {
        sum = (column == width ? 0 : sum) + tile[SPACED(id * EACH + k)];
        column = column == width ? 1 : column + 1;
        mine[k] = sum;
    }
    sum_items(sums, sum, ((id + 1) * EACH - column) / EACH);
    SUM left = first_column ? sums[id - 1] : 0, total = sums[GROUP - 1];
    UNROLLED (int k = 0; k < EACH; k++)
        tile[SPACED(id * EACH + k)] = mine[k] + (first_column + k < width ? left : 0) + start;
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLLED (int k = 0; k < EACH; k++) {
        int i = k * GROUP + id;
        if (i < count)
            out[i] = tile[SPACED(i)];
    }
    return total + start;
}

/* For an `inner` of 1. A group takes one piece, or as many whole rows as fit in a tile. */
KERNEL scan_rows(SCAN_PARAMETERS)
{
    local SUM tile[SPACED(TILE)], sums[GROUP];
    long task = get_group_id(0), rows = max(TILE / length, 1L), row = task / pieces * rows;
    long first = task % pieces * piece, at = row * length + first;
    long count = min(piece, length - first) * min(rows, outer - row);
    SUM sum = first ? before[task - 1] : 0;
    for (long i = 0; i < count; i += TILE)
        sum = scan_tile(in + at + i, out + at + i, min(count - i, (long)TILE), min(length, (long)TILE), sum,
                        tile, sums);
}

/* The first launch for scan_rows, with pieces of one tile. It goes backwards, to leave in the cache what the
 * second reads first. */
KERNEL sum_rows(SCAN_PARAMETERS)
{
    local SUM sums[GROUP];
    long task = get_num_groups(0) - 1 - get_group_id(0), first = task % pieces * piece;
    SUM mine[EACH], sum = 0;
    load_tile(mine, in + task / pieces * length + first, min(piece, length - first));
    UNROLLED (int k = 0; k < EACH; k++)
        sum += mine[k];
    sum = sum_items(sums, sum, 0);
    if (get_local_id(0) == GROUP - 1)
        totals[task] = sum;
}

#endif

/* A task is one piece of `strip` neighbouring lines, at most STRIP. */
KERNEL scan_columns(SCAN_PARAMETERS)
{
    long strips = CPU ? ceil_div(inner, strip) : inner;
    FOR_TASKS (task, outer * pieces * strips) {
        long part = task / strips, column = task % strips * strip, first = part % pieces * piece;
        long at = (part / pieces * length + first) * inner + column, count = min(piece, length - first);
        int width = CPU ? min(inner - column, strip) : 1;
        SUM sums[STRIP];
        for (int x = 0; x < width; x++)
            sums[x] = out && first ? before[(part - 1) * inner + column + x] : 0;
#if !CPU
#pragma unroll 16
#endif
        for (long i = 0; i < count; i++, at += inner) {
            int x = 0;
#if CPU
            for (; x + 16 <= width; x += 16) {
                SIXTEEN(private, SUM, sums + x) += CONVERT(WIDE(SUM))(SIXTEEN(global, IN, in + at + x));
                if (out)
                    STREAM(SUM, SIXTEEN(private, SUM, sums + x), out + at + x, outer * length * inner);
            }
#endif
            for (; x < width; x++) {
                sums[x] += in[at + x];
                if (out)
                    out[at + x] = sums[x];
            }
        }
        for (int x = 0; !out && x < width; x++)
            totals[part * inner + column + x] = sums[x];
    }
}
