#include "base/arena.h"

#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
    void *object;
    GDestroyNotify release;
} Owned;

struct Arena {
    GArray *owned;
    char *spare; /* the rest of the newest chunk */
    size_t spare_bytes, chunk_bytes, total_bytes;
};

/* Small objects share chunks, except under AddressSanitizer, which would not see one overrun the next. */
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
enum { SMALL = 0 };
#else
enum { SMALL = 1024 };
#endif
enum { ALIGNMENT = 16, FIRST_CHUNK = 2048, LARGEST_CHUNK = 1 << 16, HUGE_PAGE = 2 << 20 };

Arena *arena_new(void)
{
    Arena *arena = g_new0(Arena, 1);
    arena->owned = g_array_new(FALSE, FALSE, sizeof(Owned));
    return arena;
}

void arena_free(Arena *arena)
{
    if (!arena)
        return;
    for (guint i = arena->owned->len; i-- > 0;) {
        Owned owned = g_array_index(arena->owned, Owned, i);
        owned.release(owned.object);
    }
    g_array_unref(arena->owned);
    g_free(arena);
}

void *arena_adopt(Arena *arena, void *object, GDestroyNotify release)
{
    Owned owned = {object, release};
    g_array_append_val(arena->owned, owned);
    return object;
}

/* The passes walk a large graph many times, and with small pages most of their time goes on finding them. */
static void add_chunk(Arena *arena)
{
    bool huge = arena->total_bytes >= 2 * HUGE_PAGE;
    arena->chunk_bytes = huge ? HUGE_PAGE : CLAMP(2 * arena->chunk_bytes, FIRST_CHUNK, LARGEST_CHUNK);
    arena->total_bytes += arena->spare_bytes = arena->chunk_bytes;
    arena->spare = arena_adopt(arena, g_aligned_alloc(1, arena->chunk_bytes, huge ? HUGE_PAGE : ALIGNMENT),
                               g_aligned_free);
    if (huge)
        madvise(arena->spare, HUGE_PAGE, MADV_HUGEPAGE);
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    count = MAX(count, 1);
    size = MAX(size, 1);
    if (count > SMALL || size > SMALL || count * size > SMALL)
        return arena_adopt(arena, g_malloc0_n(count, size), g_free);
    size_t bytes = (count * size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (bytes > arena->spare_bytes)
        add_chunk(arena);
    arena->spare += bytes;
    arena->spare_bytes -= bytes;
    return memset(arena->spare - bytes, 0, bytes);
}

void *arena_copy(Arena *arena, const void *from, size_t count, size_t size)
{
    void *to = arena_alloc(arena, count, size);
    return count ? memcpy(to, from, count * size) : to;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return arena_adopt(arena, text, g_free);
}

GPtrArray *arena_list(Arena *arena)
{
    return arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
}

GArray *arena_array(Arena *arena, size_t size)
{
    return arena_adopt(arena, g_array_new(FALSE, TRUE, (guint)size), (GDestroyNotify)g_array_unref);
}

GHashTable *arena_table(Arena *arena, GHashFunc hash, GEqualFunc equal)
{
    return arena_adopt(arena, g_hash_table_new(hash, equal), (GDestroyNotify)g_hash_table_unref);
}
