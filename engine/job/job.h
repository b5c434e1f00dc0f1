/* A job's state, and the steps from its bindings to a run. Each step takes those before it if it must. */
#pragma once

#include "job/link.h"
#include "runtime/instance.h"
#include "tiling/pass.h"

#include <stdatomic.h>

struct cldag_job {
    cldag_engine *engine;
    const Document *document;
    bool reference;
    size_t memory; /* the most for arrays, or 0 for what is available */
    char *scratch; /* a folder, or NULL */
    bool whole;    /* never in tiles */
    bool joins;    /* other ranks, when it is first prepared */
    Ranks ranks;
    void (*on_progress)(const cldag_progress *so_far, void *data);
    void *progress_data;
    bool untuned;         /* ignore stored tuning */
    bool poison;          /* see InstanceOptions */
    Inspector *inspector; /* or NULL */
    Timeline *timeline;   /* or NULL */

    GHashTable *values;  /* name of a param or dimension -> text */
    GPtrArray *links;    /* Link: each name that was bound, or that a graph had */
    GHashTable *by_name; /* Link */

    /* What follows from the bindings; NULL until it is needed. */
    Graph *graph;
    ExpandMode mode;      /* that made `graph` */
    const char *tuned;    /* a note on the stored values that it took, or NULL */
    const char **outputs; /* its outputs' names, NULL-terminated */
    int64_t *rows;        /* for each output, receives its count of rows if the graph has one */
    Plan *plan;
    Instance *instance;
    Passes *passes;  /* in place of the last two, for a run in tiles */
    bool fits_whole; /* although there are passes */
    bool prepared;

    bool destinations_checked;
    bool counted; /* `rows` is of a run that ended after the last binding */
    bool pending; /* a run was enqueued and not waited for */
    int64_t runs, prepare_ns;

    atomic_bool cancelled; /* the run that is under way */
    bool (*should_stop)(void *data);
    void *poll_data;
    int64_t next_poll;
};

/* The link of that name, which is made if there is none. */
Link *job_link(cldag_job *job, const char *name, bool input);

/* Forgets the graph and all that came of it. */
void job_invalidate(cldag_job *job);

/* Binds a param or dimension; NULL unbinds it. */
void job_set_value(cldag_job *job, const char *name, const char *text);

/* The values, and the types and shapes of the inputs. */
Bindings *job_bindings(cldag_job *job, GError **error);

/* These set job->graph, job->plan or job->passes, and job->instance. Only the first needs no device. */
bool job_expand(cldag_job *job, ExpandMode mode, GError **error);
bool job_plan(cldag_job *job, ExpandMode mode, GError **error);
bool job_prepare(cldag_job *job, GError **error);

/* job_tiles.c: plans the graph whole or, where that does not fit or reads far too much, in tiles. */
bool job_choose_plan(cldag_job *job, ExpandMode mode, PlanOptions *options, GError **error);
/* Runs job->passes. Large outputs go straight to their files, and the others to their links. */
bool job_run_tiles(cldag_job *job, cldag_stats *stats, GError **error);

/* Fails if a link has an array of the caller's that overlaps one which is in use. */
bool job_check_apart(const cldag_job *job, const Link *link, GError **error);

/* Prepares, reads the input files, and tells the instance where everything lies. */
bool job_load(cldag_job *job, GError **error);

/* Whether the caller wants the run to stop. Takes the job. */
bool job_is_cancelled(void *data);

/* cldag_job_measure without writing the output files. */
bool job_time(cldag_job *job, int repeat, cldag_stats *stats, GError **error);

/* Refuses output files that cannot be written, cannot hold their arrays, or would replace something in
 * use. */
bool job_check_destinations(cldag_job *job, GError **error);

/* The same, and for other files that the caller would write (NULL-terminated, or NULL). The job must have its
 * graph. */
bool job_check_paths(const cldag_job *job, const char *const *paths, GError **error);

/* Adds work on the host, from `start` until now, to the profile if there is one. */
void job_record(const cldag_job *job, const char *stage, size_t bytes, int64_t start);
