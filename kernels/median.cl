/* Medians of windows of `places` integers. */

#ifdef NETWORK

/* The built-in functions do not take such long vectors. */
#undef min
#undef max
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) < (b) ? (b) : (a))
#define PLACE(i) NTH(global, in + at + offsets[i], 0)

/* NETWORK is statements that read each PLACE, and name the one in the middle `median`. */
KERNEL find_medians(global const T *restrict in, global const long *restrict offsets, global T *restrict out,
                    long places, long blocks)
{
    FOR_GROUP_TASKS (block, blocks)
        for (long at = block * BLOCK; at < (block + 1) * BLOCK; at += APART) {
            PREFETCH(in + at + offsets[places - 1] + 4 * BLOCK);
            PREFETCH(out + at + 4 * BLOCK);
            NETWORK;
            NTH(global, out + at, 0) = median;
        }
}

#else

/* The median is the greatest number that has at most half the window below it, and is found a bit at a time,
 * from the top of its BITS. T is unsigned, and wide enough to count the window. */
KERNEL find_medians(global const T *restrict in, global const long *restrict offsets, global T *restrict out,
                    long places, long blocks)
{
    FOR_GROUP_TASKS (block, blocks) {
        Pack found[PACKS], below[PACKS];
        UNROLLED (int k = 0; k < PACKS; k++)
            found[k] = 0;
        for (T bit = (T)1 << (BITS - 1); bit; bit >>= 1) {
            UNROLLED (int k = 0; k < PACKS; k++) {
                found[k] |= bit;
                below[k] = 0;
            }
            for (long place = 0; place < places; place++)
                UNROLLED (int k = 0; k < PACKS; k++)
                    below[k] = NTH(global, in + block * BLOCK + offsets[place], k) < found[k]
                                   ? below[k] + (T)1
                                   : below[k];
            UNROLLED (int k = 0; k < PACKS; k++)
                found[k] = below[k] > (T)(places / 2) ? found[k] ^ bit : found[k];
        }
        UNROLLED (int k = 0; k < PACKS; k++)
            NTH(global, out + block * BLOCK, k) = found[k];
    }
}

#endif
