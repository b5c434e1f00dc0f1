/* Gathers the rows of a (count, width) array of IN into the rows of a (places, width) array, by OP. `at` says
 * where each row goes. A `step` of 0 gives every row the first one's values. Several `copies` of the result are
 * filled side by side, and combined afterwards. */
#define SUM 0
#define LEAST 1
#define GREATEST 2

#define SCATTER_PARAMETERS                                                                                   \
    global const IN *restrict in, global const AT *restrict at, long count, long width, long step, long places, \
        long copies

#ifdef LOADS
INLINE IN element(global const IN *in, const Extras *extras, long i)
{
    IN x = LOADS ? in[i] : 0;
    run_hook(HOOK_BEFORE, extras, i, fetch_for_hook(HOOK_BEFORE, extras, i), &x);
    return x;
}

INLINE AT place_of(global const AT *at, const Extras *extras, long i)
{
    AT place = LOADS_INDEX ? at[i] : 0;
    run_hook(HOOK_INDEX, extras, i, fetch_for_hook(HOOK_INDEX, extras, i), &place);
    return place;
}
#else
/* The kernels that finish a result have no hooks, but share this program. */
typedef int Extras;
#define EXTRA_PARAMETERS
#define EXTRAS 0
#define element(in, extras, i) in[i]
#define place_of element
#endif

#ifdef TOTAL

/* For CPUs: each work-item has a copy, of type TOTAL, to itself, and adds to it in order. STEP is 1 unless
 * `step` is 0. */
#define BATCH 8  /* scattered values that are taken without a look for runs */
#define AHEAD 32 /* how far ahead their places are fetched, if a copy OUTGROWS_CACHE */

INLINE TOTAL combined(TOTAL a, TOTAL b)
{
    return OP == SUM ? a + b : (OP == LEAST ? b < a : b > a) | (b != b) ? b : a;
}

/* How many rows to pass over from one whose place is outside. A mask's background comes in long stretches. */
INLINE long stretch_of(global const AT *at, long most)
{
    long length = 0;
    for (; length + 16 <= most; length += 16) {
        ulong others = lane_bits(convert_char16(SIXTEEN(global, AT, at + length) != *at));
        if (others)
            return length + __builtin_ctzl(others);
    }
    return max(length, 1L);
}

/* What a place holds if nothing goes there. */
INLINE TOTAL empty_total(void)
{
#if FLOATS
    return OP == SUM ? 0 : OP == LEAST ? INFINITY : -INFINITY;
#else
    ulong most = ~0UL >> (64 - 8 * sizeof(TOTAL) + ((TOTAL)-1 < 0));
    return OP == SUM ? 0 : OP == LEAST ? most : ~most;
#endif
}

KERNEL scatter_in_order(SCATTER_PARAMETERS, global TOTAL *restrict tables EXTRA_PARAMETERS)
{
    const Extras extras = EXTRAS;
    long copy = get_global_id(0) % copies, strip = get_global_id(0) / copies, strips = get_global_size(0) / copies;
    long first = share(count, copy, copies), end = share(count, copy + 1, copies);
    global TOTAL *table = tables + copy * places * width;
    if (width == 1) {
        for (long place = 0; place < places; place++)
            table[place] = empty_total();
        for (long i = first; i < end;) {
            AT place = at[i];
            if ((ulong)place >= (ulong)places) {
                i += stretch_of(at + i, end - i);
            } else if (i + BATCH + AHEAD <= end && at[i + 1] != place && at[i + 2] != at[i + 3]) {
                UNROLLED (int k = 0; k < BATCH; k++, i++) {
                    if (OUTGROWS_CACHE)
                        PREFETCH((size_t)table + sizeof(TOTAL) * (size_t)at[i + AHEAD]);
                    AT target = at[i];
                    if (__builtin_expect((ulong)target < (ulong)places, 1))
                        table[target] = combined(table[target], element(in, &extras, i * STEP));
                }
            } else {
                /* Neighbours often go to one place. */
                TOTAL total = element(in, &extras, i * STEP);
                while (++i < end && at[i] == place)
                    total = combined(total, element(in, &extras, i * STEP));
                table[place] = combined(table[place], total);
            }
        }
        return;
    }
    long left = share(width, strip, strips), right = share(width, strip + 1, strips);
    for (long row = 0; row < places * width; row += width)
        for (long column = left; column < right; column++)
            table[row + column] = empty_total();
    for (long i = first; i < end; i++)
        if ((ulong)at[i] < (ulong)places)
            for (long column = left, row = at[i] * width; column < right; column++)
                table[row + column] = combined(table[row + column], element(in, &extras, i * step + column));
}

#else

/* With atomics, whose order is not fixed. So they work only on integers, for which no order matters:
 *
 *   extremes     the greatest upper half of the values' keys, then the greatest lower half beside it
 *   integer sums as they are
 *   float sums   the greatest magnitude, then sums in fixed point below it, in two limbs of `digits` bits. If two limbs
 *                below the greatest of all values hold every value exactly, the first pass is left out.
 *   exact sums   of floats into few places, in one pass: a limb for every DIGITS exponents
 *
 * The tables start as zeros. Each has `layers` arrays like the result. */
#define SIGN (1UL << 63)
#define PLUS(a, b) ((a) + (b))

/* A work-item takes one column of RUN rows. Each value `x` makes a `term` for its `slot` in one `layer`. Neighbours
 * often go to one place, so each run of them is combined into a `total` first, and then flushed to the `target`. */
#define SCATTER_IN_LAYERS(T, layers, layer, term, combine, flush)                                            \
    const Extras extras = EXTRAS; \
    long tasks = ceil_div(count, RUN) * width, each = GROUP * quotient(tasks + get_global_size(0) - 1, get_global_size(0)); \
    for (long task = get_group_id(0) * each + get_local_id(0); task < min(tasks, ((long)get_group_id(0) + 1) * each); task += GROUP) {                                                    \
        long run = quotient(task, width), column = task - run * width, size = places * width;                \
        long slots[RUN], target = -1;                                                                        \
        IN values[RUN];                                                                                      \
        UNROLLED (int k = 0; k < RUN; k++) {                                                                 \
            long i = min(run * RUN + k, count - 1);                                                          \
            ulong place = place_of(at, &extras, i);                                                                         \
            slots[k] = run * RUN + k < count && place < places ? place * width + column : -1;                \
            values[k] = element(in, &extras, i * step + column);                                                               \
        }                                                                                                    \
        T total = 0;                                                                                         \
        UNROLLED (int k = 0; k < RUN; k++) {                                                                 \
            long slot = slots[k];                                                                            \
            IN x = values[k];                                                                                \
            if (slot < 0)                                                                                    \
                continue;                                                                                    \
            long next = ((get_group_id(0) & (copies - 1)) * (layers) + (layer)) * size + slot;               \
            if (next != target && target >= 0) {                                                             \
                flush;                                                                                       \
                total = 0;                                                                                   \
            }                                                                                                \
            target = next;                                                                                   \
            total = combine(total, term);                                                                    \
        }                                                                                                    \
        if (target >= 0) {                                                                                   \
            flush;                                                                                           \
        }                                                                                                    \
    }
#define SCATTER(T, term, combine, flush) SCATTER_IN_LAYERS(T, 1, 0, term, combine, flush)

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

#define SCALE_PARAMETERS global const IN *greatest, global const IN *least, long digits

/* The upper half of the greatest magnitude's key, if that serves every place; otherwise 0. `least` is the least
 * magnitude above 0. Both pointers may be null. */
INLINE uint common_upper(SCALE_PARAMETERS)
{
#if FLOATS
    int spare = 2 * digits - (sizeof(IN) == 4 ? 24 : 53) - 1;
    if (greatest && isfinite(*greatest) && ldexp(*least, spare) >= *greatest)
        return key_of(*greatest) >> 32;
#endif
    return 0;
}

KERNEL find_upper(SCATTER_PARAMETERS, global uint *tables, SCALE_PARAMETERS EXTRA_PARAMETERS)
{
    if (common_upper(greatest, least, digits))
        return;
    SCATTER(uint, (uint)(key_of(x) >> 32), max, atomic_max(tables + target, total))
}

KERNEL find_lower(SCATTER_PARAMETERS, global uint *tables, global const uint *restrict upper EXTRA_PARAMETERS)
{
    SCATTER(uint, key_of(x) >> 32 == upper[slot] ? (uint)key_of(x) : 0U, max,
            if (total) atomic_max(tables + target, total))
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

/* A work-group gathers sums in local memory, whose atomics are far quicker. Each of the CACHED entries there belongs to
 * the first target that asks for it; other targets go straight to the table. A sum is kept in halves, since GPUs add
 * only 32 bits at once in local memory. */
#if CACHED
#define FREE UINT_MAX
typedef struct {
    uint targets[CACHED], lows[CACHED], highs[CACHED];
} Cache;

INLINE void add_through(local Cache *cache, global ulong *tables, uint target, ulong term)
{
    if (!term)
        return;
    uint entry = target % CACHED, owner = atomic_cmpxchg(cache->targets + entry, FREE, target);
    if (owner != FREE && owner != target) {
        add_atomically(tables + target, term);
        return;
    }
    uint low = term, high = (term >> 32) + (atomic_add(cache->lows + entry, low) > ~low);
    if (high)
        atomic_add(cache->highs + entry, high);
}

#define ADD(target, term) add_through(&cache, tables, target, term)
#define BEGIN_SUMS \
    local Cache cache; \
    for (int entry = get_local_id(0); entry < CACHED; entry += GROUP) \
        cache.targets[entry] = FREE, cache.lows[entry] = cache.highs[entry] = 0; \
    barrier(CLK_LOCAL_MEM_FENCE);
#define END_SUMS \
    barrier(CLK_LOCAL_MEM_FENCE); \
    for (int entry = get_local_id(0); entry < CACHED; entry += GROUP) \
        if (cache.targets[entry] != FREE) \
            add_atomically(tables + cache.targets[entry], upsample(cache.highs[entry], cache.lows[entry]));
#else
#define ADD(target, term) add_atomically(tables + (target), term)
#define BEGIN_SUMS
#define END_SUMS
#endif

#if FLOATS && !defined LAYERS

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

KERNEL add_floats(SCATTER_PARAMETERS, global ulong *tables, global const uint *restrict upper, SCALE_PARAMETERS EXTRA_PARAMETERS)
{
    uint common = common_upper(greatest, least, digits);
    BEGIN_SUMS
    SCATTER_IN_LAYERS(long2, 2, 0, limbs_of(x, common ? common : upper[slot], digits), PLUS,
                      ADD(target, total.x); ADD(target + size, total.y))
    END_SUMS
}

KERNEL finish_floats(global const uint *uppers, global const long *limbs, global IN *out, long size, SCALE_PARAMETERS)
{
    uint common = common_upper(greatest, least, digits);
    FOR_TASKS (slot, size) {
        uint upper = common ? common : uppers[slot];
        long2 sum = (long2)(limbs[slot], limbs[size + slot]);
        long carry = (sum.y + (1L << (digits - 1))) >> digits;
        IN scaled = (IN)(sum.x + carry) + (IN)(sum.y - carry * (1L << digits)) / (1L << digits);
        out[slot] = upper < INFINITE_KEY                       ? ldexp(scaled, -scale_of(upper, digits))
                    : upper > INFINITE_KEY || (sum.x && sum.y) ? NAN
                    : sum.x                                    ? INFINITY
                                                               : -INFINITY;
    }
}

#elif FLOATS

/* The last three layers count NaNs, and infinities of each sign. */
INLINE int layer_of(float x)
{
    uint exponent = as_uint(x) >> 23 & 0xff;
    return exponent < 0xff ? exponent / DIGITS : LAYERS - (x != x ? 1 : x > 0 ? 2 : 3);
}

/* In units of 2^(layer * DIGITS - 150). */
INLINE long exact_limb_of(float x)
{
    uint exponent = as_uint(x) >> 23 & 0xff, fraction = as_uint(x) & 0x7fffff;
    long size = (long)(exponent ? fraction | 0x800000 : 2 * fraction) << exponent % DIGITS;
    return exponent == 0xff ? 1 : as_int(x) < 0 ? -size : size;
}

KERNEL add_exactly(SCATTER_PARAMETERS, global ulong *tables EXTRA_PARAMETERS)
{
    BEGIN_SUMS
    SCATTER_IN_LAYERS(long, LAYERS, layer_of(x), exact_limb_of(x), PLUS, ADD(target, total))
    END_SUMS
}

/* Carries leave a small number in each limb, so that no rounding comes before a cancellation. */
KERNEL finish_exactly(global const long *limbs, global float *out, long size)
{
    FOR_TASKS (slot, size) {
        long carry = 0;
        float sum = 0;
        int unit = 0; /* of the sum, as a power of two */
        for (int layer = 0; layer < LAYERS - 3 || carry; layer++) {
            long limb = carry + (layer < LAYERS - 3 ? limbs[layer * size + slot] : 0);
            carry = (limb + (1L << (DIGITS - 1))) >> DIGITS;
            int rest = limb - carry * (1L << DIGITS);
            if (rest) {
                sum = rest + ldexp(sum, unit - layer * DIGITS);
                unit = layer * DIGITS;
            }
        }
        global const long *counts = limbs + (LAYERS - 3) * size + slot;
        out[slot] = counts[2 * size] || (counts[0] && counts[size]) ? NAN
                    : counts[size]                                  ? INFINITY
                    : counts[0]                                     ? -INFINITY
                                                                    : ldexp(sum, unit - 150);
    }
}

#else

KERNEL add_integers(SCATTER_PARAMETERS, global ulong *tables EXTRA_PARAMETERS)
{
    BEGIN_SUMS
    SCATTER(ulong, (ulong)x, PLUS, ADD(target, total))
    END_SUMS
}

#endif
#endif
