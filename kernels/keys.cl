/* Elements of T as integers of type KEY, in the order of sorting. The greatest key, LAST, also fills gaps. */

typedef PACK(KEY) Keys;
typedef PACK(T) Values;

#if FLOATS
/* Turns a float's bits into an integer of the same order, and back. */
INLINE Keys flip(Keys bits)
{
    return bits ^ (bits >> (8 * sizeof(KEY) - 1) & LAST);
}

INLINE Keys keys_of(Values values)
{
    return values != values ? (Keys)LAST : flip(AS(PACK(KEY))(values));
}

#define KEYS_OF(values) keys_of(values)
#define VALUES_OF(keys) AS(PACK(T))(flip(keys))
#else
#define KEYS_OF(values) (values)
#define VALUES_OF(keys) (keys)
#endif

/* The pack at in[at], of which only what lies before in[end] is read. */
INLINE Keys load_keys(global const T *in, long at, long end)
{
    if (at >= end)
        return (Keys)LAST;
    Values values;
    if (at + PACKED <= end) {
        values = PACK_AT(global, T, in + at);
    } else {
        T lanes[PACKED];
        PACK_AT(private, T, lanes) = VALUES_OF((Keys)LAST);
#pragma nounroll
        for (int i = 0; i < end - at; i++)
            lanes[i] = in[at + i];
        values = PACK_AT(private, T, lanes);
    }
    return KEYS_OF(values);
}

INLINE void store_keys(Keys keys, global T *out, long at, long end)
{
    STORE_SOME(T, VALUES_OF(keys), out + at, end - at);
}
