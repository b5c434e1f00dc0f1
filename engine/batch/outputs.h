/* Where each output of a batch goes, and writing it. */
#pragma once

#include "batch/digest.h"
#include "batch/variants.h"
#include "io/file.h"
#include "io/write.h"

typedef enum {
    SINK_FILE,  /* a file for each item */
    SINK_STACK, /* a slice of one file */
    SINK_TABLE, /* rows of one text file */
    SINK_PIPE,  /* a raw frame */
} SinkKind;

typedef struct {
    SinkKind kind;
    const Column *column;
    const char *name;
    const char *path; /* unless it differs from item to item */
    Type type;        /* of the sample; may be unknown except for a stack */
    Shape shape;

    /* Of a stack. */
    Calibration calibration;
    ArrayWriter *stack; /* once its draft is open */
    File lock;          /* that draft */
    bool has_spool;
    Draft spool; /* the slices of a stack whose length is not known yet */
} Sink;

typedef struct {
    Arena *arena;
    const Items *items;
    Span part;                 /* the items of this shard */
    GPtrArray *sinks, *stacks; /* all, and those that are stacks */
    const char *root;          /* the folder that holds them all: "", or ending with a slash */
    bool has_files, has_tables, has_pipes;
    uint64_t token; /* tells the stacks of this run from those of others */
} Outputs;

/* `sample` is the variant of the item that the cursor has open, or NULL if none could be read. Touches no
 * file. */
Outputs *outputs_new(const Items *items, Span part, bool sharded, const Variant *sample, const Cursor *cursor,
                     GError **error);
void outputs_free(Outputs *outputs);

/* Whether the formats of an item's files can hold its arrays. */
bool outputs_check(const Outputs *outputs, const Variant *variant, int64_t index, GError **error);

/* What the journal knows the item by. */
uint64_t outputs_key(const Outputs *outputs, int64_t index);
/* The state of the item's own files and of the stacks. Returns false if a file is missing. */
bool outputs_stamp(const Outputs *outputs, int64_t index, uint64_t *stamp);
/* The same from the status of each file, in the order of the sinks. */
uint64_t outputs_stamp_of(const Outputs *outputs, const Digest *files);
/* Whether other items write to the file at an item's path, as to the datasets of one HDF5 file. */
bool sink_shares_file(const Sink *sink, const char *path);

/* Whether an item that runs in tiles writes this output to a file, and not to memory. */
static inline bool sink_takes_files(const Outputs *outputs, const Sink *sink)
{
    return sink->kind == SINK_FILE || (sink->kind == SINK_STACK && outputs->token);
}

/* Removes the temporary files that killed runs have left where the outputs go. */
void outputs_clear_stale(const Outputs *outputs);

/* collisions.c */

/* Refuses outputs that cannot be written, or that would replace an input, one of the paths
 * in `sources` or each other. `reserved` may be NULL. */
bool outputs_check_collisions(const Outputs *outputs, const GPtrArray *sources, const char *const *reserved,
                              GError **error);
