/* Where each input of a batch comes from. */
#pragma once

#include "batch/items.h"
#include "job/link.h"

typedef enum {
    FEED_SHARED, /* read once */
    FEED_EACH,   /* a file for each item */
    FEED_SLICED, /* a slice of a stack for each item */
} FeedKind;

typedef struct {
    int id;
    FeedKind kind;
    const Column *column;
    Link *
        link; /* open unless the kind is FEED_EACH; it holds the data of a shared input once that is loaded */
} Feed;

typedef struct {
    const Document *document;
    Items *items;
    GPtrArray *feeds;
    int axis; /* one that was counted from the end is that of the first stack */

    Bindings *bindings;      /* what all items have in common */
    uint64_t digest;         /* of the shared files and the stacks */
    const char *first_stack; /* its path, or NULL if the items are not frames */
    bool values_vary;
    bool uniform;  /* every item has the same types, shapes and values */
    int64_t block; /* how many scattered slices are best read at once; 0 if there are none */
} Inputs;

/* Opens the shared inputs and the stacks, which for frames sets items->count. */
Inputs *inputs_new(const Document *document, Items *items, int axis, GError **error);
void inputs_free(Inputs *inputs);

/* Reads the shared inputs. */
bool inputs_load(Inputs *inputs, GError **error);

/* The feed behind one of a graph's inputs, or behind a ragged input's table. */
const Feed *inputs_feed(const Inputs *inputs, const Buffer *buffer);
void *feed_shared_data(const Feed *feed, const Buffer *buffer);

/* Of one slice of a stack. */
size_t inputs_slice_bytes(const Inputs *inputs, const Reader *reader);
