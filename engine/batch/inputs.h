/* Where each input of a batch comes from. */
#pragma once

#include "batch/items.h"
#include "job/link.h"

typedef enum {
    FEED_SHARED,  /* read once */
    FEED_EACH,    /* a file for each item */
    FEED_SLICED,  /* a slice of a stack for each item */
    FEED_PIPED,   /* a frame from a pipe for each item */
    FEED_CARRIED, /* an output of the item before; what is bound to it serves the first */
} FeedKind;

typedef struct {
    int id;
    FeedKind kind;
    const Column *column;
    /* Open for a stack, and for a shared or carried input, whose data it holds once that is loaded. */
    Link *link;
    int axis; /* of a stack, counted from the first */
} Feed;

typedef struct {
    const Document *document;
    Items *items;
    GPtrArray *feeds;

    Bindings *bindings;      /* what all items have in common */
    uint64_t digest;         /* of the shared files and the stacks */
    const char *first_stack; /* its path, or NULL if there is none */
    bool has_pipes;
    bool values_vary;
    bool uniform;  /* every item has the same types, shapes and values */
    int64_t block; /* how many scattered slices are best read at once; 0 if there are none */

    GMutex loading;
} Inputs;

/* Opens the shared inputs and the stacks. For frames this sets items->count. */
Inputs *inputs_new(const Document *document, Items *items, GError **error);
void inputs_free(Inputs *inputs);

/* Limits what is kept of the stacks for later frames. */
void inputs_limit_memory(Inputs *inputs, size_t bytes);

/* Reads the shared and the carried inputs, unless that is done already. Thread-safe. */
bool inputs_load(Inputs *inputs, GError **error);

/* The feed behind one of a graph's inputs, or behind a ragged input's table. */
const Feed *inputs_feed(const Inputs *inputs, const Buffer *buffer);
void *feed_shared_data(const Feed *feed, const Buffer *buffer);

/* A path from which an item's array could be read on its own, or NULL. Free it with g_free. */
char *inputs_path(const Inputs *inputs, const Feed *feed, int64_t index);

/* Of one slice of a stack. */
size_t feed_slice_bytes(const Feed *feed);
