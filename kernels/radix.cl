/* One pass of a radix sort of each row of a (rows, length) array. It orders the keys by the byte at `shift`, and keeps
 * the order of those that agree there. A group takes a tile: count_digits fills a (rows, DIGITS, tiles) table, and
 * move_by_digit gets its running sum as `ends`. It stores only the `kept` bits of each key. */
#define DIGITS 256

INLINE uint digit_of(KEY key, int shift)
{
    return (BITS)(key ^ (KEY)~LAST) >> shift & (DIGITS - 1);
}

typedef struct {
    long start;
    long entry; /* of digit 0 in the table */
    int size;
} Tile;

INLINE Tile tile_of(long length, long tiles)
{
    long row = quotient(get_group_id(0), tiles), column = get_group_id(0) - row * tiles;
    return (Tile){row * length + column * TILE, row * DIGITS * tiles + column, min(length - column * TILE, (long)TILE)};
}

#if CPU

/* Only for integers. */

KERNEL count_digits(global const T *restrict in, global uint *restrict counts, long length, long tiles, long shift)
{
    Tile tile = tile_of(length, tiles);
    uint seen[DIGITS] = {0};
    for (long i = tile.start; i < tile.start + tile.size; i++)
        seen[digit_of(in[i], shift)]++;
    for (int digit = 0; digit < DIGITS; digit++)
        counts[tile.entry + digit * tiles] = seen[digit];
}

KERNEL move_by_digit(global const T *restrict in, global const long *restrict ends, global T *restrict out,
                     long length, long tiles, long shift, long kept)
{
    Tile tile = tile_of(length, tiles);
    long places[DIGITS];
    for (int digit = 0; digit < DIGITS; digit++)
        places[digit] = ends[tile.entry + digit * tiles];
    for (long i = tile.start + tile.size - 1; i >= tile.start; i--) {
        T key = in[i];
        long place = --places[digit_of(key, shift)];
        PREFETCH(out + place - 16);
        out[place] = key & (T)kept;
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
INLINE uint without_gap(uint count, int size)
{
    return get_local_id(0) == DIGITS - 1 ? count - (TILE - size) : count;
}

KERNEL count_digits(global const T *restrict in, global uint *restrict counts, long length, long tiles, long shift)
{
    local uint seen[DIGITS];
    Tile tile = tile_of(length, tiles);
    KEY keys[EACH];
    load_tile(keys, in + tile.start, tile.size);
    seen[get_local_id(0)] = 0;
    SYNCHRONISE();
    UNROLLED (int k = 0; k < EACH; k++)
        atomic_inc(&seen[digit_of(keys[k], shift)]);
    SYNCHRONISE();
    counts[tile.entry + get_local_id(0) * tiles] = without_gap(seen[get_local_id(0)], tile.size);
}

/* rank_in_team sets each key's rank among its team's keys of the same digit, and counts those in `seen`.
 * sum_digits adds the counts of the work-items before to a work-item's tile. */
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

/* Keys are put in order within the tile first, so that they leave it in runs. */
KERNEL move_by_digit(global const T *restrict in, global const long *restrict ends, global T *restrict out,
                     long length, long tiles, long shift, long kept)
{
    local union {
        uint holders[TEAMS * DIGITS]; /* of each digit */
        KEY keys[TILE];
    } room;
    local int seen[TEAMS][DIGITS], sums[GROUP];
    local long moves[DIGITS];
    int id = get_local_id(0), team = id / TEAM, ranks[EACH];
    Tile tile = tile_of(length, tiles);
    KEY keys[EACH];
    load_tile(keys, in + tile.start, tile.size);
    long end = ends[tile.entry + id * tiles];
    UNROLLED (int t = 0; t < TEAMS; t++)
        room.holders[t * DIGITS + id] = seen[t][id] = 0;
    SYNCHRONISE();
    rank_in_team(keys, ranks, shift, room.holders + team * DIGITS, seen[team]);

    int place = 0;
    UNROLLED (int t = 0; t < TEAMS; t++)
        place += seen[t][id];
    place = sum_digits(place, sums);
    moves[id] = end - without_gap(place, tile.size);
    UNROLLED (int t = TEAMS - 1; t >= 0; t--)
        seen[t][id] = place -= seen[t][id];
    SYNCHRONISE();
    UNROLLED (int k = 0; k < EACH; k++)
        room.keys[seen[team][digit_of(keys[k], shift)] + ranks[k]] = keys[k];
    SYNCHRONISE();
    UNROLLED (int k = 0; k < EACH; k++) {
        int i = k * GROUP + id;
        KEY key = room.keys[i];
        if (i < tile.size)
            out[moves[digit_of(key, shift)] + i] = VALUES_OF((KEY)(key & kept));
    }
}

#endif
