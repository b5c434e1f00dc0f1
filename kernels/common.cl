/* Comes first in every program of a built-in node.
 *
 * CPU is 1 where a few work-items, each a group of its own, should do long runs with vectors of 16. It is 0
 * where groups of GROUP work-items should take neighbouring elements. Code for CPUs uses Clang's
 * extensions, on which their drivers are all built. */
/* Some compilers ignore -w, and count their warnings on the terminal. */
#pragma clang diagnostic ignored "-Weverything"

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define WIDE(T) JOIN(T, 16)
#define CONVERT(T) JOIN(convert_, T)
#define AS(T) JOIN(as_, T)
#define LANES(T) ((WIDE(T))(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))

/* A loop whose count is a constant once its function is inlined. With the plain pragma, PoCL settles for
 * partial unrolling before that. */
#if CPU
#define UNROLLED _Pragma("clang loop unroll(full)") for
#else
#define UNROLLED _Pragma("unroll") for
#endif

INLINE long ceil_div(long a, long b)
{
    return (a + b - 1) / b;
}

/* a / b, for numbers that are not negative. GPUs divide 64 bits very slowly. */
INLINE long quotient(long a, long b)
{
    return (a | b) >> 32 ? a / b : (uint)a / (uint)b;
}

/* The first of `count` things that fall to part number `part` of `parts`. */
INLINE long share(long count, long part, long parts)
{
    return min(count, ceil_div(count, parts) * part);
}

/* The vector, or the 16 elements of T, from a pointer on, to read or assign. PoCL's vload16 and vstore16 work in
 * pieces. */
#define VECTOR_AT(space, V, at) (((space struct __attribute__((packed, may_alias)) { V lanes; } *)(at))->lanes)
#define SIXTEEN(space, T, at) VECTOR_AT(space, WIDE(T), at)

/* PACK(T) is what one work-item computes with at a time: PACKED elements of T.
 * SHARED is the memory of a group, whose work-items SYNCHRONISE.
 * FOR_TASKS runs the next statement for each of a work-item's tasks. */
#if CPU
#define SHARED private
#define SYNCHRONISE()
#define PACKED 16
#define PACK(T) WIDE(T)
#define PACK_AT(space, T, at) SIXTEEN(space, T, at)
#define FOR_TASKS(task, count)                                                                               \
    for (long task = share(count, get_global_id(0), get_global_size(0)),                                     \
              task##_end = share(count, get_global_id(0) + 1, get_global_size(0));                           \
         task < task##_end; task++)
#else
#define SHARED local
#define SYNCHRONISE() barrier(CLK_LOCAL_MEM_FENCE)
#define PACKED 1
#define PACK(T) T
#define PACK_AT(space, T, at) (*(at))
#define FOR_TASKS(task, count)                                                                               \
    for (long task = get_global_id(0), task##_end = min(task + 1, (long)(count)); task < task##_end; task++)
#endif

/* Turns each work-item's `value` into the sum of its own and those of every `apart`-th work-item before it,
 * down to number `from`. All the sums are left in the local array `sums` too. */
#define SUM_ITEMS(value, sums, from, apart)                                                                  \
    do {                                                                                                     \
        int item = get_local_id(0);                                                                          \
        (sums)[item] = value;                                                                                \
        for (int distance = apart; distance < GROUP; distance *= 2) {                                        \
            SYNCHRONISE();                                                                                   \
            value += item - distance >= (from) ? (sums)[item - distance] : 0;                                \
            SYNCHRONISE();                                                                                   \
            (sums)[item] = value;                                                                            \
        }                                                                                                    \
        SYNCHRONISE();                                                                                       \
    } while (0)

/* Asks for a cache line early. The address need not be valid. */
#if CPU
#define PREFETCH(at) __builtin_prefetch((const void *)(size_t)(at))
#else
#define PREFETCH(at)
#endif

/* Stores 16 elements of an output of `count`. If the cache cannot keep that, whole lines go past it, which
 * saves reading them first. */
#define STREAM(T, value, to, count)                                                                          \
    do {                                                                                                     \
        if (sizeof(T) >= 4 && (count) >= STREAM_BYTES / sizeof(T) && (size_t)(to) % sizeof(WIDE(T)) == 0)    \
            __builtin_nontemporal_store(value, (global WIDE(T) *)(to));                                      \
        else                                                                                                 \
            SIXTEEN(global, T, to) = (value);                                                                \
    } while (0)

/* Stores as many of a pack's elements as there is `room` for, which may be none. */
#define STORE_SOME(T, value, to, room)                                                                       \
    do {                                                                                                     \
        if ((room) >= PACKED) {                                                                              \
            PACK_AT(global, T, to) = (value);                                                                \
        } else if (CPU) {                                                                                    \
            T lanes[PACKED];                                                                                 \
            PACK_AT(private, T, lanes) = (value);                                                            \
            _Pragma("nounroll") for (int lane = 0; lane < (room); lane++)                                    \
                (to)[lane] = lanes[lane];                                                                    \
        }                                                                                                    \
    } while (0)

/* Transposes an array of 16 vectors of type V, which have 16 lanes. */
#define TRANSPOSE(V, v) \
    UNROLLED (int round = 0; round < 4; round++) { \
        V next[16]; \
        UNROLLED (int i = 0; i < 8; i++) { \
            next[i] = (V)(v[2 * i].even, v[2 * i + 1].even); \
            next[i + 8] = (V)(v[2 * i].odd, v[2 * i + 1].odd); \
        } \
        UNROLLED (int i = 0; i < 16; i++) \
            v[i] = next[i]; \
    }

/* A bit for each lane that is -1 and not 0. The product gathers the lowest bit of each byte in its highest byte. */
INLINE ulong lane_bits(char16 set)
{
#if CPU && defined __SSE2__
    return __builtin_ia32_pmovmskb128(set);
#else
    ulong2 bytes = as_ulong2(set & (char)1);
    return bytes.x * 0x0102040810204080UL >> 56 | bytes.y * 0x0102040810204080UL >> 56 << 8;
#endif
}

/* A bit for each of 64 elements of T that is not 0. */
#define NONZERO_16(T, at) lane_bits(convert_char16(SIXTEEN(global, T, at) != (T)0))
#define NONZERO_BITS(T, at) \
    (NONZERO_16(T, at) | NONZERO_16(T, at + 16) << 16 | NONZERO_16(T, at + 32) << 32 | NONZERO_16(T, at + 48) << 48)
