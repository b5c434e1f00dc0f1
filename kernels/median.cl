/* The value of rank `rank` in a large window of unsigned KEYs. It is the greatest number that has at most `rank`
 * keys below it, and is found a bit at a time, from the top. */

KERNEL select_rank(global const KEY *restrict in, global const long *restrict offsets, global KEY *restrict out,
                   long places, long rank, long blocks)
{
    FOR_BLOCKS (at, blocks) {
        PACK(KEY) found[PACKS];
        UNROLLED (int k = 0; k < PACKS; k++)
            found[k] = 0;
        for (KEY bit = (KEY)1 << (8 * sizeof(KEY) - 1); bit; bit >>= 1) {
            PACK(COUNT) below[PACKS];
            UNROLLED (int k = 0; k < PACKS; k++) {
                found[k] |= bit;
                below[k] = 0;
            }
            for (long place = 0; place < places; place++)
                UNROLLED (int k = 0; k < PACKS; k++) {
                    PACK(KEY) keys = PACK_AT(global, KEY, in + at + offsets[place] + k * APART);
                    below[k] += CONVERT(PACK(COUNT))(keys < found[k]) & (COUNT)1;
                }
            UNROLLED (int k = 0; k < PACKS; k++)
                found[k] ^= (CONVERT(PACK(KEY))(below[k] > (COUNT)rank) & (KEY)1) * bit;
        }
        UNROLLED (int k = 0; k < PACKS; k++)
            PACK_AT(global, KEY, out + at + k * APART) = found[k];
    }
}
