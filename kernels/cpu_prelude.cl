/* How generated kernels move vectors on CPUs, whose compilers are all Clang. PoCL builds vload16 from pairs, which the
 * optimiser often fails to join again, so these go through types that ask for no alignment. */
#define LOAD(space, type, pointer) ((space const struct __attribute__((packed, may_alias)) { type lanes; } *)(pointer))->lanes
#define STORE(space, type, pointer, value) ((space struct __attribute__((packed, may_alias)) { type lanes; } *)(pointer))->lanes = (value)

typedef char char32 __attribute__((ext_vector_type(32))), char64 __attribute__((ext_vector_type(64)));
typedef uchar uchar32 __attribute__((ext_vector_type(32))), uchar64 __attribute__((ext_vector_type(64)));
typedef short short32 __attribute__((ext_vector_type(32)));
typedef ushort ushort32 __attribute__((ext_vector_type(32)));

/* Stores past the cache, where the vector is aligned and all of its line will go the same way. */
#define STREAM(type, pointer, value, whole_line) \
    if ((whole_line) && (size_t)(pointer) % sizeof(type) == 0) \
        __builtin_nontemporal_store(value, (global type *)(pointer)); \
    else \
        STORE(global, type, pointer, value)

#define PREFETCH(pointer) __builtin_prefetch((const void *)(size_t)(pointer))

/* Unless a function asks for them, LLVM avoids 512-bit registers. */
#define WIDE __attribute__((min_vector_width(512)))

/* A condition that seldom holds, and a statement that keeps its branch from being turned into selects. */
#define RARELY(condition) __builtin_expect(condition, 0)
#define BRANCH() volatile int taken = 1

/* Whether a comparison of vectors holds in any lane. PoCL's `any` tests the lanes one by one. */
#if __has_builtin(__builtin_reduce_or)
#define ANY_SET(comparison) (__builtin_reduce_or(comparison) != 0)
#else
#define ANY_SET(comparison) any(comparison)
#endif
