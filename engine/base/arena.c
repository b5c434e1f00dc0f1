#include "base/arena.h"

#include <string.h>

typedef struct {
    void *object;
    GDestroyNotify release;
} Owned;

struct Arena {
    GArray *owned;
};

Arena *arena_new(void)
{
    Arena *arena = g_new(Arena, 1);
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

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    return arena_adopt(arena, g_malloc0_n(MAX(count, 1), MAX(size, 1)), g_free);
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
