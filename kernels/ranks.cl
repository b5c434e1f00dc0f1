/* Finds the values that sorting would put at TARGETS places of each row of a (rows, length) array of T, without
 * sorting. Their keys are found a digit at a time from the top: count_next_digit counts, for each target, the keys
 * that share the bits `known` so far, and choose_digit finds the digit under which the target lies.
 *
 * Keys are unsigned here. Targets that still agree share the table of the first of them. */
#define DIGITS (1 << DIGIT_BITS)

typedef PACK(BITS) Bits;

typedef struct {
    long prefix; /* the known bits of its key */
    long rank;   /* among the keys that start so */
} Target;

/* A group takes one of `parts` of a row, and adds to one of `copies` of the row's tables, which start as zeros. What
 * is read past the row's end counts as the greatest key, and so moves no target. */
KERNEL count_next_digit(global const T *restrict in, global const Target *restrict targets, global uint *tables,
                        long length, long parts, long copies, long shift, long known)
{
    SHARED uint counts[(CPU ? 4 : TARGETS) * DIGITS];
    const int size = sizeof counts / sizeof *counts, stride = 4 * GROUP * PACKED;
    long row = get_group_id(0) / parts, part = get_group_id(0) % parts, strides = ceil_div(length, stride);
    BITS prefixes[TARGETS];
    UNROLLED (int t = 0; t < TARGETS; t++)
        prefixes[t] = targets ? targets[row * TARGETS + t].prefix : 0;
    for (int i = get_local_id(0); i < size; i += GROUP)
        counts[i] = 0;
    SYNCHRONISE();
    for (long i = share(strides, part, parts), end = share(strides, part + 1, parts); i < end; i++) {
        Keys keys[4];
        UNROLLED (int k = 0; k < 4; k++)
            keys[k] = load_keys(in + row * length, i * stride + (k * GROUP + get_local_id(0)) * PACKED, length);
        int slots[4 * PACKED];
        ulong found = 0;
        UNROLLED (int k = 0; k < 4; k++) {
            Bits bits = AS(PACK(BITS))((Keys)(keys[k] ^ (KEY)~LAST));
            PACK(int) digit = CONVERT(PACK(int))(bits >> (BITS)shift) & (DIGITS - 1), slot = -1;
            UNROLLED (int t = TARGETS - 1; t >= 0; t--)
                slot = CONVERT(PACK(int))((bits & (BITS)known) == prefixes[t]) ? digit + t * DIGITS : slot;
            PACK_AT(private, int, slots + k * PACKED) = slot;
#if CPU
            found |= known ? lane_bits(convert_char16(slot >= 0)) << 16 * k : 0;
#else
            if (slot >= 0)
                atomic_inc(counts + slot);
#endif
        }
#if CPU
        /* At first every key counts, and four tables keep equal digits from waiting for each other. */
        if (!known)
            UNROLLED (int k = 0; k < 64; k++)
                (counts + k % 4 * DIGITS)[(uint)slots[k]]++;
        for (; found; found &= found - 1)
            counts[slots[__builtin_ctzl(found)]]++;
#endif
    }
    SYNCHRONISE();
    for (int i = get_local_id(0); i < size; i += GROUP)
        if (counts[i])
            atomic_add(tables + (row * copies + part % copies) * TARGETS * DIGITS + (known ? i : i % DIGITS), counts[i]);
}

/* A group takes a target. The first launch has `ranks` in place of `targets`; the last has `out` in place of `next`. */
KERNEL choose_digit(global const uint *restrict tables, global const long *restrict ranks,
                    global const Target *restrict targets, global Target *restrict next, global T *restrict out,
                    long copies, long shift)
{
    SHARED long sums[GROUP];
    const int each = DIGITS / GROUP;
    long number = get_group_id(0), row = number / TARGETS;
    Target target = targets ? targets[number] : (Target){0, ranks[number]};
    int table = 0, first = get_local_id(0) * each;
    while (targets && targets[row * TARGETS + table].prefix != target.prefix)
        table++;
    long counts[DIGITS / GROUP], own = 0;
    for (int i = 0; i < each; i++) {
        counts[i] = 0;
        for (long copy = row * copies; copy < (row + 1) * copies; copy++)
            counts[i] += tables[(copy * TARGETS + table) * DIGITS + first + i];
        own += counts[i];
    }
    long end = own;
    SUM_ITEMS(end, sums, 0, 1);
    target.rank -= end - own;
    if (target.rank < 0 || target.rank >= own)
        return;
    int digit = first;
    while (target.rank >= counts[digit - first])
        target.rank -= counts[digit++ - first];
    target.prefix |= (ulong)digit << shift;
    if (next)
        next[number] = target;
    else
        store_keys((Keys)(KEY)(target.prefix ^ (KEY)~LAST), out, number, number + 1);
}
