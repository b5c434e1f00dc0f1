/* The graphs, plans and instances that a batch needs on one device: one variant for each form of item.
 * Thread-safe. Only a few variants outlast their items. */
#pragma once

#include "batch/cursor.h"
#include "runtime/instance.h"

enum { LARGEST_GROUP = 128 };

/* An input or output of a variant, as one item sees it. */
typedef struct Socket {
    const Buffer *buffer;
    const Feed *feed; /* NULL for an output */
    Shape shape;
    size_t bytes;
    int number;                /* among the variant's */
    bool is_on_host;           /* a carried input, and an output that goes nowhere, stay on the device */
    const struct Socket *rows; /* NULL, or the scalar that says how many rows of this output count */
} Socket;

typedef struct {
    Graph *graph;
    uint64_t digest;    /* of its files and all that its kernels include */
    int64_t group;      /* items in one execution, a power of two; their data lies one after another */
    GPtrArray *sockets; /* the inputs that are not shared, then the outputs */
    size_t host_bytes;  /* of all sockets, for a group */
    size_t shared_bytes;
    bool is_oversized; /* see oversized.h; that is known once it is prepared */
    Plan *plan;        /* NULL until it is prepared */

    /* How the time of preparing it was spent, as shares; the rest was planning. */
    double compiling, computing;
    double shared_seconds; /* of the work that depends only on shared inputs */
    double late_compiling; /* the most seconds that the driver may yet compile for, in the first execution */

    char *form;
    bool *shared; /* for each input of the graph */
    int users;
    GMutex lock; /* over what follows, and the making of the plan */
    GPtrArray *instances;
    GAsyncQueue *idle;
    guint most_instances;
    const Outline *outline;
} Variant;

typedef struct {
    Inputs *inputs;
    const cldag_batch_options *options;
    Timeline *timeline;

    /* To be set before a variant is prepared. */
    Device *device;
    int threads;   /* that use it */
    int number;    /* among the batch's devices */
    size_t memory; /* its share of the host's */

    GMutex engine_lock;
    cldag_engine *engine; /* for oversized items, once there is one */

    GMutex lock;   /* over what follows */
    GQueue recent; /* Variant, the latest first */
    /* The first variant that was prepared stays, and lends its shared storages to those with the same
     * `once`. */
    Variant *lender;
    const Instance *lent;
    GBytes *once;
} Variants;

Variants *variants_new(Inputs *inputs, const cldag_batch_options *options, Timeline *timeline);
/* Takes over the device, while no variant is in use. */
void variants_set_device(Variants *variants, Device *device);
void variants_free(Variants *variants);

/* The variant for the item that the cursor has open. variants_release must follow. */
Variant *variants_get(Variants *variants, const Cursor *cursor, GError **error);
void variants_release(Variants *variants, Variant *variant);

/* The socket of the output with this name. */
const Socket *variant_output(const Variant *variant, const char *name);

/* Plans, compiles, and runs what depends only on shared inputs, unless that is done already. */
bool variant_prepare(Variants *variants, Variant *variant, GError **error);

/* Adds time that was spent waiting for that to the stages that it went on. */
void variant_charge_wait(const Variant *variant, double seconds, cldag_batch_summary *counts);

/* An instance of a prepared variant, which may mean waiting for another thread to give one back. Nothing may
 * be bound to it when it is given back. */
Instance *variant_take(const Variants *variants, Variant *variant, GError **error);
void variant_give_back(Variant *variant, Instance *instance);
