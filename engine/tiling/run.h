/* One run of a graph's passes, as the files that carry it out share it. */
#pragma once

#include "tiling/passes.h"
#include "tiling/tiling.h"

#include <stdatomic.h>

typedef struct {
    const TilingOptions *options;
    const Passes *passes;
    const Limits *limits;
    int64_t room; /* the host's memory that stored buffers may still take */
    GMutex lock;  /* over `progress`, which counts this rank's work */
    cldag_progress progress, reported;
    int64_t start;
    double share;        /* of the whole run, that the sweep under way stands for */
    atomic_bool stopped; /* nothing more is to be started */
} Run;

/* ---- agree.c. Every rank calls these at the same points. ---- */

/* Whether `ok` holds on all ranks. If not, each has an error. */
bool run_agree(Run *run, bool ok, GError **error);

/* Reports progress and asks whether to go on, which sets `stopped` if anyone has stopped. Returns whether all
 * ranks have `finished`. */
bool run_check_in(Run *run, bool finished);

/* The first rank's text, which is at most a path long. Free it with g_free. */
char *run_share_text(const Run *run, const char *text);

/* ---- sweep.c ---- */

/* Runs this rank's tiles of a PASS_TILES. `stores` maps each Buffer that it reads or writes to its
 * BufferStore. */
bool run_sweep(Run *run, const Pass *pass, GHashTable *stores, GError **error);
