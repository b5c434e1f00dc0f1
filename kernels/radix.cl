/* One pass of a radix sort of each row of a (rows, length) array. It orders the keys by the byte at `shift`, and keeps
 * the order of those that agree there. A group takes a `part` of a row: count_digits fills a (rows, DIGITS, parts)
 * table, and move_by_digit gets its running sum as `ends`. */
#define DIGITS 256

INLINE uint digit_of(KEY key, int shift)
{
    return (BITS)(key ^ (KEY)~LAST) >> shift & (DIGITS - 1);
}

typedef struct {
    long start, size;
    long entry; /* of digit 0 in the table */
} Part;

INLINE Part part_of(long length, long part)
{
    long parts = ceil_div(length, part), row = quotient(get_group_id(0), parts), column = get_group_id(0) - row * parts;
    return (Part){row * length + column * part, min(length - column * part, part), row * DIGITS * parts + column};
}

#if CPU

/* Only for integers. */

KERNEL count_digits(global const T *restrict in, global uint *restrict counts, long length, long part, long shift)
{
    Part own = part_of(length, part);
    uint seen[DIGITS] = {0};
    for (long i = own.start; i < own.start + own.size; i++)
        seen[digit_of(in[i], shift)]++;
    for (int digit = 0; digit < DIGITS; digit++)
        counts[own.entry + digit * ceil_div(length, part)] = seen[digit];
}

KERNEL move_by_digit(global const T *restrict in, global const long *restrict ends, global T *restrict out,
                     long length, long part, long shift)
{
    Part own = part_of(length, part);
    long places[DIGITS];
    for (int digit = 0; digit < DIGITS; digit++)
        places[digit] = ends[own.entry + digit * ceil_div(length, part)];
    for (long i = own.start + own.size - 1; i >= own.start; i--) {
        T key = in[i];
        long place = --places[digit_of(key, shift)];
        PREFETCH(out + place - 16);
        out[place] = key;
    }
}

#else

/* A group has one work-item for each digit. */
#define EACH (TILE / GROUP)
#define TEAM 32 /* work-items that find their equals through the bits of one uint */
#define TEAMS (GROUP / TEAM)

/* Each team holds a part of the tile, and its k-th keys come before its next. */
INLINE void load_tile(KEY *keys, global const T *in, int size)
{
    int id = get_local_id(0), first = id / TEAM * EACH * TEAM + id % TEAM;
    if (size == TILE) {
        UNROLLED (int k = 0; k < EACH; k++)
            keys[k] = KEYS_OF(in[first + k * TEAM]);
    } else {
        UNROLLED (int k = 0; k < EACH; k++)
            keys[k] = load_keys(in, first + k * TEAM, size);
    }
}

/* The gap at the end of a row's last tile holds the last digit. */
INLINE uint without_gap(uint count, long size)
{
    return get_local_id(0) == DIGITS - 1 ? count - (-size & (TILE - 1)) : count;
}

KERNEL count_digits(global const T *restrict in, global uint *restrict counts, long length, long part, long shift)
{
    local uint seen[DIGITS];
    Part own = part_of(length, part);
    seen[get_local_id(0)] = 0;
    SYNCHRONISE();
    for (long at = 0; at < own.size; at += TILE) {
        KEY keys[EACH];
        load_tile(keys, in + own.start + at, min(own.size - at, (long)TILE));
        UNROLLED (int k = 0; k < EACH; k++)
            atomic_inc(&seen[digit_of(keys[k], shift)]);
    }
    SYNCHRONISE();
    counts[own.entry + get_local_id(0) * ceil_div(length, part)] = without_gap(seen[get_local_id(0)], own.size);
}

/* rank_in_team sets each key's rank among its team's keys of the same digit, and counts those in `seen`.
 * sum_digits adds the counts of the work-items before to a work-item's own. */
#ifdef __NV_CL_C_VERSION

/* A team is a warp, whose work-items can vote on each bit of their digits, and need not wait for the group. */
INLINE uint equal_in_warp(uint digit)
{
    uint equals = ~0U;
    UNROLLED (int bit = 1; bit < DIGITS; bit *= 2) {
        uint agree;
        asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, 0xffffffff;"
                     "  @!set not.b32 %0, %0; }" : "=r"(agree) : "r"(digit & bit));
        equals &= agree;
    }
    return equals;
}

#define SYNCHRONISE_WARP() asm volatile("bar.warp.sync 0xffffffff;" ::: "memory")

INLINE void rank_in_team(const KEY *keys, int *ranks, int shift, local uint *holders, volatile local int *seen)
{
    uint me = 1U << get_local_id(0) % TEAM;
    UNROLLED (int k = 0; k < EACH; k++) {
        uint digit = digit_of(keys[k], shift), equals = equal_in_warp(digit);
        ranks[k] = seen[digit] + popcount(equals & (me - 1));
        SYNCHRONISE_WARP();
        if ((equals ^ me) < me)
            seen[digit] = ranks[k] + 1;
        SYNCHRONISE_WARP();
    }
    SYNCHRONISE();
}

INLINE int sum_digits(int count, local int *sums)
{
    int id = get_local_id(0);
    UNROLLED (int distance = 1; distance < TEAM; distance *= 2) {
        int before;
        asm volatile("shfl.sync.up.b32 %0, %1, %2, 0, 0xffffffff;" : "=r"(before) : "r"(count), "r"(distance));
        count += id % TEAM >= distance ? before : 0;
    }
    if (id % TEAM == TEAM - 1)
        sums[id / TEAM] = count;
    SYNCHRONISE();
    UNROLLED (int t = 0; t < TEAMS - 1; t++)
        count += t < id / TEAM ? sums[t] : 0;
    return count;
}

#else

INLINE void rank_in_team(const KEY *keys, int *ranks, int shift, local uint *holders, local int *seen)
{
    uint me = 1U << get_local_id(0) % TEAM;
    UNROLLED (int k = 0; k < EACH; k++) {
        uint digit = digit_of(keys[k], shift);
        /* Adding and subtracting commute, so the next round may start while this one is being cleared. */
        atomic_add(&holders[digit], me);
        SYNCHRONISE();
        uint equals = holders[digit];
        ranks[k] = seen[digit] + popcount(equals & (me - 1));
        SYNCHRONISE();
        if ((equals ^ me) < me) {
            seen[digit] = ranks[k] + 1;
            atomic_sub(&holders[digit], equals);
        }
    }
    SYNCHRONISE();
}

INLINE int sum_digits(int count, local int *sums)
{
    SUM_ITEMS(count, sums, 0, 1);
    return count;
}

#endif

/* Takes the part's tiles from the last to the first. Keys are put in order within a tile, so that they leave it in
 * runs. */
KERNEL move_by_digit(global const T *restrict in, global const long *restrict ends, global T *restrict out,
                     long length, long part, long shift)
{
    local union {
        uint holders[TEAMS * DIGITS]; /* of each digit */
        KEY keys[TILE];
    } room;
    local int seen[TEAMS][DIGITS], sums[GROUP];
    local long moves[DIGITS];
    int id = get_local_id(0), team = id / TEAM, ranks[EACH];
    Part own = part_of(length, part);
    long end = ends[own.entry + id * ceil_div(length, part)];
    for (int at = (own.size - 1) / TILE * TILE; at >= 0; at -= TILE) {
        int size = min((int)own.size - at, TILE);
        KEY keys[EACH];
        load_tile(keys, in + own.start + at, size);
        SYNCHRONISE();
        UNROLLED (int t = 0; t < TEAMS; t++)
            room.holders[t * DIGITS + id] = seen[t][id] = 0;
        SYNCHRONISE();
        rank_in_team(keys, ranks, shift, room.holders + team * DIGITS, seen[team]);

        int count = 0;
        UNROLLED (int t = 0; t < TEAMS; t++)
            count += seen[t][id];
        int place = sum_digits(count, sums);
        moves[id] = end - without_gap(place, size);
        end -= without_gap(count, size);
        UNROLLED (int t = TEAMS - 1; t >= 0; t--)
            seen[t][id] = place -= seen[t][id];
        SYNCHRONISE();
        UNROLLED (int k = 0; k < EACH; k++)
            room.keys[seen[team][digit_of(keys[k], shift)] + ranks[k]] = keys[k];
        SYNCHRONISE();
        UNROLLED (int k = 0; k < EACH; k++) {
            int i = k * GROUP + id;
            KEY key = room.keys[i];
            if (i < size)
                out[moves[digit_of(key, shift)] + i] = VALUES_OF(key);
        }
    }
}

#endif
