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
    COLUMN_FRAMES,   /* every item is a slice of the one stack */
} ColumnKind;

/* One bound name. */
typedef struct {
    const char *name; /* "level2", where a <for> declares "level{i}" */
    const Declaration *declared;
    ColumnKind kind;
    const char *text; /* as it was given; for a list, NULL or what stands in for an empty cell */
    GPtrArray *list;  /* a text for each item */
} Column;

typedef struct {
    Arena *arena;
    GPtrArray *columns;                   /* all of them */
    GPtrArray *values, *inputs, *outputs; /* by role */
    const Column *leading;                /* the input that names the items, or NULL */
    int64_t count;                        /* for frames, set by whoever opens the stacks */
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

/* "raw/p1.tif", "stack.npy[7]" or "jobs.csv:3". Free it with g_free. */
char *items_name(const Items *items, int64_t index);

static inline bool column_varies(const Column *column)
{
    return column->kind == COLUMN_TEMPLATE || column->kind == COLUMN_LIST;
}

/* For manifest.c. */
Column *items_column(const Items *items, const char *name);
Column *items_add_column(Items *items, Column column);
bool items_add_manifest(Items *items, const Document *document, const char *path, GError **error);
