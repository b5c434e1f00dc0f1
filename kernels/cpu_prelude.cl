/* What generated kernels use on CPUs. Without Clang's built-ins they are only slower. */
#ifdef __clang__
/* Stores a vector past the cache, where it is aligned. */
#define STREAM(value, pointer, type, lanes) \
    do { \
        if ((size_t)(pointer) % sizeof(type) == 0) \
            __builtin_nontemporal_store(value, (global type *)(pointer)); \
        else \
            vstore##lanes(value, 0, pointer); \
    } while (0)
#else
#define STREAM(value, pointer, type, lanes) vstore##lanes(value, 0, pointer)
#endif
