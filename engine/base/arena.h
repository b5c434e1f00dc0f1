/* Memory that is freed all at once. Graphs and plans keep everything they point to in one arena. */
#pragma once

#include <glib.h>

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)

/* Zeroed memory for `count` elements of `size` bytes; never NULL. */
void *arena_alloc(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *from, size_t count, size_t size);
char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Hands `object` to the arena, which calls `release` on it when freed. Returns `object`. */
void *arena_adopt(Arena *arena, void *object, GDestroyNotify release);

/* A growable list of pointers that lives as long as the arena. */
GPtrArray *arena_list(Arena *arena);
/* The same for elements of `size` bytes. */
GArray *arena_array(Arena *arena, size_t size);
/* A hash table that owns neither its keys nor its values. */
GHashTable *arena_table(Arena *arena, GHashFunc hash, GEqualFunc equal);

#define ARENA_NEW(arena, T, count) ((T *)arena_alloc(arena, count, sizeof(T)))
#define ARENA_COPY(arena, T, from, count) ((T *)arena_copy(arena, from, count, sizeof(T)))

/* Runs the statement that follows with `T *item` set to each pointer in a GPtrArray. None may be NULL. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH(T, item, list)                                                                              \
    for (guint item##_at = 0, item##_go = 1; item##_go; item##_go = 0)                                       \
        for (T * item; item##_at < (list)->len && (item = (list)->pdata[item##_at]); item##_at++)
// NOLINTEND(bugprone-macro-parentheses)
