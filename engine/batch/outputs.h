/* Where each output of a batch goes, and writing it. */
#pragma once

#include "batch/variants.h"
#include "io/write.h"

typedef enum {
    SINK_FILE,  /* a file for each item */
    SINK_STACK, /* a slice of one file */
    SINK_TABLE, /* cells in a row of one file; they wait in the journal until the batch is over */
} SinkKind;

typedef struct {
    SinkKind kind;
    const Column *column;
    const char *name;
    const char *path; /* unless it differs from item to item */
    Type type;        /* of the sample; may be unknown except for a stack */
    Shape shape;

    Stack *stack; /* once its draft is open */
} Sink;

typedef struct {
    Arena *arena;
    const Items *items;
    Span part; /* the items of this shard */
    GPtrArray *sinks;
    const char *root; /* the folder that holds them all: "", or ending with a slash */
    bool has_stacks;
    uint64_t token; /* tells the stacks of this batch from earlier ones */
} Outputs;

/* `sample` is some item's variant, or NULL if none could be read. Touches no file. */
Outputs *outputs_new(const Items *items, Span part, bool sharded, const Variant *sample, GError **error);
void outputs_free(Outputs *outputs);

/* Whether the formats of an item's files can hold its arrays. */
bool outputs_check(const Outputs *outputs, const Variant *variant, int64_t index, GError **error);

/* What the journal knows the item by. */
uint64_t outputs_key(const Outputs *outputs, int64_t index);
/* The state of the item's own files and of the stacks. Returns false if a file is missing. */
bool outputs_stamp(const Outputs *outputs, int64_t index, uint64_t *stamp);

/* stacks.c */

/* The token of the drafts, or of the finished files, that the journal says are there; otherwise 0. */
uint64_t stacks_find(const Outputs *outputs, const Journal *journal, bool *finished);
/* Deletes old drafts, and records a new token. */
bool stacks_begin(Outputs *outputs, Journal *journal, GError **error);
/* Every process then opens the drafts of outputs->token. */
bool stacks_open(Outputs *outputs, GError **error);
/* Confirms the receipts so far, if drafts are open; with `sync`, after waiting for the slices to reach the
 * disk. */
bool stacks_confirm(const Outputs *outputs, Journal *journal, bool sync, GError **error);
void stacks_close(Outputs *outputs);
/* Turns the drafts into the files, and records that. */
bool stacks_commit(const Outputs *outputs, Journal *journal, GError **error);

/* tables.c */

/* Appends an output of one item to the text that its receipt carries. */
void tables_add_cells(GString *cells, const Sink *sink, const Array *array);
/* Writes the tables from the receipts of the shard's items. Those that failed get empty cells. */
bool tables_write(const Outputs *outputs, Journal *journal, GError **error);

/* collisions.c */

/* Refuses outputs that cannot be written, or that would replace an input, one of the paths
 * in `sources` or each other. `reserved` may be NULL. */
bool outputs_check_collisions(const Outputs *outputs, const GPtrArray *sources, const char *const *reserved,
                              GError **error);
