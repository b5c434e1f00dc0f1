/* Gathers the rows of a (count, width) array of IN into the rows of a (places, width) array, by OP. `at` says
 * where each row goes. A `step` of 0 gives every row the first one's values. Several `copies` of the result are
 * filled side by side, and combined afterwards. */
#define SUM 0
#define LEAST 1
#define GREATEST 2

#define SCATTER_PARAMETERS                                                                                   \
    global const IN *restrict in, global const AT *restrict at, long count, long width, long step, long places, \
        long copies

/* How many rows to pass over from one whose place is outside. A mask's background comes in long stretches. */
INLINE long stretch_of(global const AT *at, long most)
{
    long length = 0;
#if CPU
    for (; length + 16 <= most; length += 16) {
        ulong others = lane_bits(convert_char16(SIXTEEN(global, AT, at + length) != *at));
        if (others)
            return length + __builtin_ctzl(others);
    }
#endif
    return max(length, 1L);
}

/* Takes one column of the rows from `first` to `end`. Neighbours often go to one place, so each run of them is
 * combined first, and then flushed to its `slot`. */
#define GATHER_RUNS(T, first, end, column, term, combine, flush)                                             \
    for (long i = first; i < (end);) {                                                                       \
        AT place = at[i];                                                                                    \
        if ((ulong)place >= (ulong)places) {                                                                 \
            i += stretch_of(at + i, (end) - i);                                                                                             \
            continue;                                                                                        \
        }                                                                                                    \
        long slot = place * width + (column);                                                                \
        IN x = in[i * step + (column)];                                                                      \
        T total = term;                                                                                      \
        while (++i < (end) && at[i] == place) {                                                              \
            x = in[i * step + (column)];                                                                     \
            total = combine(total, term);                                                                    \
        }                                                                                                    \
        flush;                                                                                               \
    }

#define PLUS(a, b) ((a) + (b))

#ifdef TOTAL

/* For CPUs: each work-item has a copy, of type TOTAL, to itself, and adds to it in order. */

INLINE TOTAL combined(TOTAL a, TOTAL b)
{
    return OP == SUM ? a + b : (OP == LEAST ? b < a : b > a) | (b != b) ? b : a;
}

KERNEL scatter_in_order(SCATTER_PARAMETERS, global TOTAL *restrict tables)
{
    long copy = get_global_id(0) % copies, strip = get_global_id(0) / copies, strips = get_global_size(0) / copies;
    long first = share(count, copy, copies), end = share(count, copy + 1, copies);
    global TOTAL *table = tables + copy * places * width;
    if (width == 1) {
        const long width = 1;
        GATHER_RUNS(TOTAL, first, end, 0, x, combined, table[slot] = combined(table[slot], total))
        return;
    }
    long left = share(width, strip, strips), right = share(width, strip + 1, strips);
    for (long i = first; i < end; i++)
        if ((ulong)at[i] < (ulong)places)
            for (long column = left, row = at[i] * width; column < right; column++)
                table[row + column] = combined(table[row + column], in[i * step + column]);
}

#else

/* With atomics, whose order is not fixed. So they work only on integers, for which no order matters:
 *
 *   extremes     the greatest upper half of the values' keys, then the greatest lower half beside it
 *   integer sums as they are
 *   float sums   the greatest magnitude, then sums in fixed point below it, in two limbs of `digits` bits
 *
 * The tables start as zeros. A work-item takes one column of RUN rows. */
#define SIGN (1UL << 63)

#define SCATTER(T, term, combine, flush)                                                                     \
    FOR_TASKS (task, ceil_div(count, RUN) * width) {                                                         \
        long run = quotient(task, width), column = task - run * width, end = min(count, run * RUN + RUN);    \
        long copy = (get_group_id(0) & (copies - 1)) * places * width;                                       \
        GATHER_RUNS(T, run *RUN, end, column, term, combine, flush)                                          \
    }

/* A value's bits at the top of a ulong, and back. */
#define BITS_OF(x) ((ulong)AS(BITS)(x) << (64 - 8 * sizeof(IN)))
#define OF_BITS(bits) AS(IN)((BITS)((bits) >> (64 - 8 * sizeof(IN))))

/* Keys rise towards the extreme that is wanted, and a NaN's is the greatest. */
INLINE ulong key_of(IN x)
{
    ulong bits = BITS_OF(x);
    ulong key = FLOATS && bits & SIGN ? ~bits : (IN)-1 < 0 ? bits ^ SIGN : bits;
    return x != x ? ~0UL : OP == SUM ? bits & ~SIGN : OP == LEAST ? ~key : key;
}

INLINE IN value_of(ulong key)
{
#if FLOATS
    key = max(key, key_of(OP == LEAST ? INFINITY : -INFINITY));
#endif
    key = OP == LEAST ? ~key : key;
    return OF_BITS(FLOATS && !(key & SIGN) ? ~key : (IN)-1 < 0 ? key ^ SIGN : key);
}

KERNEL find_upper(SCATTER_PARAMETERS, global uint *tables)
{
    SCATTER(uint, (uint)(key_of(x) >> 32), max, atomic_max(tables + copy + slot, total))
}

KERNEL find_lower(SCATTER_PARAMETERS, global uint *tables, global const uint *restrict upper)
{
    SCATTER(uint, key_of(x) >> 32 == upper[slot] ? (uint)key_of(x) : 0U, max,
            if (total) atomic_max(tables + copy + slot, total))
}

KERNEL finish_extremes(global const uint *upper, global const uint *lower, global IN *out, long size)
{
    FOR_TASKS (slot, size)
        out[slot] = value_of(upsample(upper[slot], lower ? lower[slot] : 0U));
}

#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

INLINE void add_atomically(global ulong *sum, ulong term)
{
    if (!term)
        return;
#ifdef cl_khr_int64_base_atomics
    atom_add(sum, term);
#else
    uint low = term, high = (term >> 32) + (atomic_add((global uint *)sum, low) > ~low);
    if (high)
        atomic_add((global uint *)sum + 1, high);
#endif
}

#if FLOATS

#define INFINITE_KEY (uint)(key_of(INFINITY) >> 32)

/* The power of two by which the values of a place become limbs. */
INLINE int scale_of(uint upper, int digits)
{
    return digits - (sizeof(IN) == 4 ? (int)(upper >> 23) - 126 : (int)(upper >> 20) - 1022);
}

/* Where a value is infinite, the limbs count infinities of each sign instead. */
INLINE long2 limbs_of(IN x, uint upper, int digits)
{
    if (upper >= INFINITE_KEY)
        return (long2)(x == INFINITY, x == -INFINITY);
    IN scaled = ldexp(x, scale_of(upper, digits)), whole = rint(scaled);
    return (long2)(whole, rint((scaled - whole) * (1L << digits)));
}

KERNEL add_floats(SCATTER_PARAMETERS, global ulong *tables, global const uint *restrict upper, long digits)
{
    SCATTER(long2, limbs_of(x, upper[slot], digits), PLUS, add_atomically(tables + 2 * (copy + slot), total.x);
            add_atomically(tables + 2 * (copy + slot) + 1, total.y))
}

KERNEL finish_floats(global const uint *upper, global const long2 *limbs, global IN *out, long size, long digits)
{
    FOR_TASKS (slot, size) {
        long2 sum = limbs[slot];
        long carry = (sum.y + (1L << (digits - 1))) >> digits;
        IN scaled = (IN)(sum.x + carry) + (IN)(sum.y - carry * (1L << digits)) / (1L << digits);
        out[slot] = upper[slot] < INFINITE_KEY                       ? ldexp(scaled, -scale_of(upper[slot], digits))
                    : upper[slot] > INFINITE_KEY || (sum.x && sum.y) ? NAN
                    : sum.x                                          ? INFINITY
                                                                     : -INFINITY;
    }
}

#else

KERNEL add_integers(SCATTER_PARAMETERS, global ulong *tables)
{
    SCATTER(ulong, (ulong)x, PLUS, add_atomically(tables + copy + slot, total))
}

#endif
#endif
