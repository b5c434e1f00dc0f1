/* What a batch's items are, and the text that each of them binds to each name. */
#pragma once

#include "base/shape.h"
#include "cldag.h"
#include "io/table.h"
#include "lang/expand/document.h"

typedef enum {
    COLUMN_CONSTANT,
    COLUMN_TEMPLATE, /* has placeholders */
    COLUMN_LIST,     /* from --each or the manifest */
    COLUMN_FRAMES,   /* every item is a slice of the one stack, or a frame from a pipe */
    COLUMN_SWEEP,
} ColumnKind;

/* One bound name. */
typedef struct {
    const char *name; /* "level2", where a <for> declares "level{i}" */
    const Declaration *declared;
    ColumnKind kind;
    const char *text; /* as it was given; for a list, NULL or what stands in for an empty cell */
    GPtrArray *list;  /* a text for each row, or for each value of a sweep */

    int axis;            /* of frames, as it was given */
    int64_t stride;      /* of a sweep: so many neighbouring items have the same value */
    const char *carried; /* NULL, or the output that this input gets from the item before */
} Column;

/* The count of the items of a pipe. */
#define ENDLESS (INT64_MAX / 2)

/* A row is a set of paired files, a frame, or a row of the manifest. It makes an item for each combination of
 * the sweeps' values. */
typedef struct {
    Arena *arena;
    GPtrArray *columns;                   /* all of them */
    GPtrArray *values, *inputs, *outputs; /* by role */
    const Column *leading;                /* the input that names the items, or NULL */
    GPtrArray *sweeps;                    /* the last varies fastest */
    int64_t combinations;
    int64_t count; /* for frames, set by whoever opens the stacks */
    int64_t first; /* the first item that the lists still hold; 0 unless they are watched */
    bool is_watched, has_carries;
    int shard;

    const Table *manifest; /* or NULL */
    const Row *header;     /* its items follow this row */
} Items;

/* Finds every mistake in the names, patterns, pairs and placeholders. All are ERROR_USAGE. */
Items *items_new(const Document *document, const cldag_batch_options *options, GError **error);
void items_free(Items *items);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Items, items_free)

/* What an item binds to the column's name, or NULL if it leaves the graph's default. Free it with g_free. */
char *items_text(const Items *items, const Column *column, int64_t index);

/* "raw/p1.tif", "stack.npy[7]" or "jobs.csv:3", followed by such values as "k=2". Free it with g_free. */
char *items_name(const Items *items, int64_t index);

static inline int64_t items_row(const Items *items, int64_t index)
{
    return (index - items->first) / items->combinations;
}

static inline bool column_varies(const Column *column)
{
    return column->kind == COLUMN_TEMPLATE || column->kind == COLUMN_LIST || column->kind == COLUMN_SWEEP;
}

/* For manifest.c. */
Column *items_column(const Items *items, const char *name);
Column *items_add_column(Items *items, Column column);
bool items_add_manifest(Items *items, const Document *document, const char *path, GError **error);
