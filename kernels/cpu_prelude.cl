/* How generated kernels move vectors on CPUs, whose compilers are all Clang. PoCL builds vload16 from pairs, which the
 * optimiser often fails to join again, so these go through types that ask for no alignment. */
#define LOAD(space, type, pointer) ((space const struct __attribute__((packed, may_alias)) { type lanes; } *)(pointer))->lanes
#define STORE(space, type, pointer, value) ((space struct __attribute__((packed, may_alias)) { type lanes; } *)(pointer))->lanes = (value)

/* Registers of bytes and shorts, which are longer than OpenCL's own vectors. They have operators, but no functions. */
#define LONG_VECTOR(type, lanes) type##lanes __attribute__((ext_vector_type(lanes)))
typedef char LONG_VECTOR(char, 32), LONG_VECTOR(char, 64);
typedef uchar LONG_VECTOR(uchar, 32), LONG_VECTOR(uchar, 64);
typedef short LONG_VECTOR(short, 32);
typedef ushort LONG_VECTOR(ushort, 32);

/* Stores past the cache, where the vector is aligned and all of its line will go the same way. */
#define STREAM(type, pointer, value, whole_line) \
    if ((whole_line) && (size_t)(pointer) % sizeof(type) == 0) \
        __builtin_nontemporal_store(value, (global type *)(pointer)); \
    else \
        STORE(global, type, pointer, value)

#define PREFETCH(pointer) __builtin_prefetch((const void *)(size_t)(pointer))

/* A kernel that has its own vectors. Unless a function asks for them, LLVM avoids 512-bit registers. Without the hint,
 * Intel's compiler can spend minutes on making vectors of work-items as well. */
#define WIDE __attribute__((min_vector_width(512), vec_type_hint(float16)))

/* Opens such a kernel. LLVM aligns the stack only for variables that ask for it, and not for the registers that it spills,
 * each of which could then straddle two cache lines. */
#define ALIGN_STACK volatile char anchor __attribute__((aligned(64))) = 0

/* A condition that seldom holds. */
#define RARELY(condition) __builtin_expect(condition, 0)

/* Whether a comparison of vectors holds in any lane. PoCL's `any` tests the lanes one by one. */
#if __has_builtin(__builtin_reduce_or)
#define ANY_SET(comparison) (__builtin_reduce_or(comparison) != 0)
#else
#define ANY_SET(comparison) any(comparison)
#endif

/* The `min` or `max` of two float16, or the first if either is NaN. LLVM would merge a plain choice with those around it,
 * and lose the instruction. */
#ifdef __AVX512F__
#define EXTREME16(which, comparison, a, b) __builtin_ia32_##which##ps512(b, a, 4)
#else
#define EXTREME16(which, comparison, a, b) (b comparison a ? b : a)
#endif

/* Gives each work-item of a launch a different number. The numbers are cut into a share for each core, and a work-item
 * takes the next of its own core's share, or else of another's. So a core meets the same elements in launch after launch.
 * There is a counter for each share and one for all, a cache line apart. They start at zero, and are left so. */
static uint claim_work(volatile global uint *counters, uint cores)
{
    const uint all = get_global_size(0);
    uint core = get_global_id(0), number = 0;
#ifdef __x86_64__
    __builtin_ia32_rdtscp(&core);
#endif
    for (uint turn = 0; turn < cores; turn++) {
        const ulong share = (core % 4096 + turn) % cores;
        number = share * all / cores + atomic_inc(counters + 16 * share);
        if (number < (share + 1) * all / cores)
            break;
    }
    if (atomic_inc(counters + 16 * cores) == all - 1)
        for (uint share = 0; share <= cores; share++)
            counters[16 * share] = 0;
    return number;
}
