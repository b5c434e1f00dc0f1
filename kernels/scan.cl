/* Running sums, of type SUM, along the middle axis of an (outer, length, inner) array of IN.
 *
 * Each line is cut into `pieces` of `piece` elements. A first launch with `out` null stores each piece's sum
 * in `totals`. The next gets the running sums of those as `before`. With one piece, both are null. */

#define SCAN_PARAMETERS                                                                                      \
    global const IN *restrict in, global const SUM *restrict before, global SUM *restrict totals,            \
        global SUM *restrict out, long outer, long length, long inner, long piece, long pieces, long strip

/* One piece of several neighbouring lines. */
typedef struct {
    long at, total; /* where it starts in the array, and in the totals */
    long rows;
    int width;
    bool continues; /* it is not the first piece */
} Strip;

INLINE Strip strip_of(long task, long length, long inner, long piece, long pieces, long strip)
{
    long strips = ceil_div(inner, strip), part = task / strips;
    long column = task % strips * strip, first = part % pieces * piece;
    return (Strip){(part / pieces * length + first) * inner + column, part * inner + column,
                   min(piece, length - first), min(strip, inner - column), first > 0};
}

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

/* `strip` is at most STRIP. */
KERNEL scan_columns(SCAN_PARAMETERS)
{
    FOR_TASKS (task, outer * pieces * ceil_div(inner, strip)) {
        Strip s = strip_of(task, length, inner, piece, pieces, strip);
        SUM sums[STRIP];
        for (int x = 0; x < s.width; x++)
            sums[x] = out && s.continues ? before[s.total - inner + x] : 0;
        for (long at = s.at; at < s.at + s.rows * inner; at += inner) {
            int x = 0;
            for (; x + 16 <= s.width; x += 16) {
                PREFETCH(in + at + x + inner);
                SIXTEEN(private, SUM, sums + x) += CONVERT(WIDE(SUM))(SIXTEEN(global, IN, in + at + x));
                if (out)
                    STREAM(SUM, SIXTEEN(private, SUM, sums + x), out + at + x, outer * length * inner);
            }
            for (; x < s.width; x++) {
                sums[x] += in[at + x];
                if (out)
                    out[at + x] = sums[x];
            }
        }
        for (int x = 0; !out && x < s.width; x++)
            totals[s.total + x] = sums[x];
    }
}

#else

/* A group takes TILE elements at a time. Each work-item sums EACH in a row; the gaps avoid bank conflicts. */
#define EACH (TILE / GROUP)
#define SPACED(i) ((i) + (i) / 32)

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
    SYNCHRONISE();

    int first_column = id * EACH % width, column = first_column;
    SUM sum = 0;
    UNROLLED (int k = 0; k < EACH; k++) {
        sum = (column == width ? 0 : sum) + tile[SPACED(id * EACH + k)];
        column = column == width ? 1 : column + 1;
        mine[k] = sum;
    }
    SUM_ITEMS(sum, sums, ((id + 1) * EACH - column) / EACH, 1);
    SUM left = first_column ? sums[id - 1] : 0, total = sums[GROUP - 1];
    UNROLLED (int k = 0; k < EACH; k++)
        tile[SPACED(id * EACH + k)] = mine[k] + (first_column + k < width ? left : 0) + start;
    SYNCHRONISE();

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
    SUM_ITEMS(sum, sums, 0, 1);
    if (get_local_id(0) == GROUP - 1)
        totals[task] = sum;
}

/* A group takes one piece of `strip` neighbouring lines, a power of two. Its work-items lie across the strip,
 * and then EACH rows apart. */
KERNEL scan_columns(SCAN_PARAMETERS)
{
    local SUM sums[GROUP];
    int id = get_local_id(0), across = id & (strip - 1), down = id / (int)strip * EACH;
    Strip s = strip_of(get_group_id(0), length, inner, piece, pieces, strip);
    bool inside = across < s.width;
    SUM carry = inside && out && s.continues ? before[s.total - inner + across] : 0;
    for (long top = 0; top < s.rows; top += TILE / strip) {
        long at = s.at + (top + down) * inner + across;
        int count = inside ? clamp(s.rows - top - down, 0L, (long)EACH) : 0;
        SUM mine[EACH], sum = 0;
        UNROLLED (int k = 0; k < EACH; k++)
            mine[k] = k < count ? in[at + k * inner] : 0;
        UNROLLED (int k = 0; k < EACH; k++)
            mine[k] = sum += mine[k];
        SUM_ITEMS(sum, sums, 0, strip);
        SUM start = carry + (down ? sums[id - strip] : 0);
        carry += sums[GROUP - strip + across];
        SYNCHRONISE();
        UNROLLED (int k = 0; k < EACH; k++)
            if (out && k < count)
                out[at + k * inner] = start + mine[k];
    }
    if (!out && inside && !down)
        totals[s.total + across] = carry;
}

#endif
