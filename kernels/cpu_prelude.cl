/* How generated kernels move vectors on CPUs, whose compilers are all Clang. PoCL builds vload16 from pairs, which the
 * optimiser often fails to join again, so these go through types that ask for no alignment. */
#define LOAD(space, type, pointer) ((space const struct __attribute__((packed, may_alias)) { type lanes; } *)(pointer))->lanes
#define STORE(space, type, pointer, value) ((space struct __attribute__((packed, may_alias)) { type lanes; } *)(pointer))->lanes = (value)

/* Stores past the cache, where the vector is aligned. */
#define STREAM(type, pointer, value) \
    if ((size_t)(pointer) % sizeof(type) == 0) \
        __builtin_nontemporal_store(value, (global type *)(pointer)); \
    else \
        STORE(global, type, pointer, value)

#define PREFETCH(pointer) __builtin_prefetch((const void *)(size_t)(pointer))

/* Unless a function asks for them, LLVM avoids 512-bit registers. */
#define WIDE __attribute__((min_vector_width(512)))

/* A condition that seldom holds, and a statement that keeps its branch from being turned into selects. */
#define RARELY(condition) __builtin_expect(condition, 0)
#define BRANCH() volatile int taken = 1
