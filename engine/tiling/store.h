/* Where a whole buffer lies between passes. Any threads may read and write boxes of it at once. Under MPI
 * every rank makes, opens and publishes the same stores in the same order. */
#pragma once

#include "io/dense.h"
#include "io/write.h"
#include "tiling/run.h"

typedef struct {
    const Buffer *buffer;
    /* It is read from the first of these that it has. It is written to all but the reader. */
    void *memory;
    DenseFile scratch; /* whose descriptor may be -1 */
    Reader *reader;
    ArrayWriter *writer;

    Run *run;
    bool owns_memory;
    Draft draft; /* behind `scratch`, on the rank that made it */
    char *name;  /* of `scratch`, in messages */
    char
        *shared_paths[2]; /* the names that the scratch file and the writer's draft have for other machines */
} BufferStore;

/* `endpoint` may be NULL. One with a path still needs store_open_writer. */
BufferStore *store_new(Run *run, const Buffer *buffer, const Endpoint *endpoint);
/* Removes its files, unless they were committed. */
void store_free(BufferStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BufferStore, store_free)

/* Gives it room that can be read back and starts as zeros, unless it has some: memory while the run has that
 * to spare, and otherwise a scratch file. */
bool store_make_room(BufferStore *store, GError **error);
/* Makes the unwritten file of an output that room, if it is suitable: see lodging.h. */
void store_lodge(BufferStore *store, const BufferStore *output);
/* Frees that room. */
void store_drop_room(BufferStore *store);
bool store_open_writer(BufferStore *store, const char *path, const Array *form, GError **error);

bool store_read(const BufferStore *store, const Span *box, void *into, GError **error);
bool store_write(const BufferStore *store, const Span *box, const void *from, GError **error);

/* Makes what each rank has written visible to all. */
bool store_publish(BufferStore *store, GError **error);

/* Writes all of the buffer as the first rank has it, and publishes it. */
bool store_set(BufferStore *store, const void *from, GError **error);

/* Copies the first `rows` of one store to another, and publishes them. A scalar has one row. */
bool store_copy(const BufferStore *from, BufferStore *to, int64_t rows, GError **error);

/* Turns elements of one store into those of another, where they lie. The new ones are no larger. */
typedef struct {
    bool (*convert)(void *elements, int64_t count, void *data, GError **error);
    void *data;
    bool alone; /* only the first rank can */
} Converter;

/* Copies all of a store through a converter. */
bool store_convert(const BufferStore *from, BufferStore *to, const Converter *converter, GError **error);
