/* Writing arrays to files. Folders are created, and a file appears whole or not at all. Thread-safe. */
#pragma once

#include "io/array.h"

/* Fails with ERROR_USAGE, and says what to do, if the path's format cannot hold such an array. Touches no
 * file.
 */
bool array_check_format(const char *path, Type type, const Shape *shape, GError **error);

/* Checks the format, then writes. Data that needs no encoding goes straight from the array. */
bool array_write(const Array *array, const char *path, GError **error);

/* An array written slice by slice along its first axis, in any order, by any threads and processes. Until it
 * is committed, the slices lie in a draft file, which outlives a crash. */
typedef struct Stack Stack;

/* Creates the draft, or opens it and keeps what it holds. It must be on the file system of `path`. */
Stack *stack_open(const char *path, const char *draft, Type type, const Shape *shape, GError **error);
bool stack_write(Stack *stack, Span span, const void *slices, GError **error);
/* Returns when what was written is on the disk. */
bool stack_sync(Stack *stack, GError **error);
/* Once every slice is written, one caller turns the draft into the file. */
bool stack_commit(Stack *stack, GError **error);
void stack_free(Stack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stack, stack_free)
