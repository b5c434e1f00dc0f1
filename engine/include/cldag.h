/* cldag: run dataflow graphs of OpenCL kernels.
 *
 *     cldag_engine *engine = cldag_engine_new(NULL);
 *     cldag_graph *graph = cldag_graph_load("halves.xml", &error);
 *     cldag_job *job = cldag_job_new(engine, graph, NULL);
 *     cldag_job_bind(job, "img", &(cldag_array){"float", 2, {h, w}, pixels}, &error);
 *     cldag_job_run(job, &error);
 *     cldag_job_output(job, "result", &result, &error);
 *
 * Errors: a function that can fail returns false or NULL, and sets *error unless `error` is NULL. The library
 * never prints or exits.
 * Options: in every options struct zero means the default, and a NULL pointer means all defaults.
 * Strings: UTF-8. Those passed in are copied. A `char *` result is the caller's, to release with cldag_free.
 * Threads: engines and graphs may be shared by any number of threads. A job serves one thread at a time.
 * Lifetimes: free a job before its engine and graph. Every function that frees takes NULL. */
#ifndef CLDAG_H
#define CLDAG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What cl_context, cl_device_id, cl_mem and cl_event point to, so that the OpenCL headers are not needed. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
struct _cl_context;
struct _cl_device_id;
struct _cl_mem;
struct _cl_event;
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#pragma GCC visibility push(default)

/* "MAJOR.MINOR.PATCH". */
const char *cldag_version(void);

void cldag_free(void *memory);

/* ---- Errors ---- */

typedef enum cldag_error_kind {
    CLDAG_ERROR_GRAPH,  /* the graph or one of its kernels is wrong */
    CLDAG_ERROR_USAGE,  /* the bindings or options are wrong */
    CLDAG_ERROR_DATA,   /* a data file cannot be read or written, or data does not fit the graph */
    CLDAG_ERROR_DEVICE, /* OpenCL failed, or the device cannot do what the graph needs */
    CLDAG_ERROR_RUN,    /* an assertion, a loop's limit or a verification failed */
    CLDAG_ERROR_CANCELLED,
} cldag_error_kind;

typedef struct cldag_error {
    cldag_error_kind kind;
    const char *message; /* ready to show; it may have several lines, and has no final newline */
} cldag_error;

void cldag_error_free(cldag_error *error);

/* Writes a text as outputs are written: its folders are created, and the file appears whole or not at all. */
bool cldag_save_text(const char *path, const char *text, cldag_error **error);

/* ---- Engines: a device, its context, and the programs compiled for it ---- */

typedef struct cldag_engine cldag_engine;

typedef struct cldag_engine_options {
    /* An index from cldag_devices_text, part of a name, "cpu" or "gpu". By default the best GPU, else the
     * CPU. Several, with commas between them, or "all", share the tiles of a large graph. */
    const char *device;
    /* Or a context of the caller's, which is retained, with one of its devices (by default its first). */
    struct _cl_context *context;
    struct _cl_device_id *device_id;
} cldag_engine_options;

/* The device is opened when it is first needed, so a graph can be checked and drawn without one. */
cldag_engine *cldag_engine_new(const cldag_engine_options *options);
void cldag_engine_free(cldag_engine *engine);

/* Opens the device now, and returns its name, which the engine owns. */
const char *cldag_engine_open(cldag_engine *engine, cldag_error **error);

/* Every OpenCL device, with its index and limits. */
char *cldag_devices_text(bool json, cldag_error **error);

/* The cores that this process can keep busy, within its affinity mask and its cgroup's quota. */
int cldag_cores(void);

/* Host memory that the device reaches fastest: pinned for a GPU, used in place by a CPU. It is not cleared.
 * What is not released goes with the engine. */
void *cldag_engine_alloc(cldag_engine *engine, size_t bytes, cldag_error **error);
void cldag_engine_release(cldag_engine *engine, void *memory);

/* ---- Graphs: a parsed file, with no sizes yet ---- */

typedef struct cldag_graph cldag_graph;

cldag_graph *cldag_graph_load(const char *path, cldag_error **error);
/* `path` names the text in messages, and relative paths start at its folder. It may be NULL. */
cldag_graph *cldag_graph_parse(const char *xml, const char *path, cldag_error **error);
void cldag_graph_free(cldag_graph *graph);

const char *cldag_graph_name(const cldag_graph *graph);

typedef enum cldag_role { CLDAG_PARAM, CLDAG_DIMENSION, CLDAG_INPUT, CLDAG_OUTPUT } cldag_role;

/* A name that can be bound. The texts are as the graph has them, or NULL where it has none. */
typedef struct cldag_declaration {
    cldag_role role;
    const char *name, *type, *shape, *default_value;
} cldag_declaration;

/* The declarations in the order of the file, from 0; NULL past the last. The graph owns them. */
const cldag_declaration *cldag_graph_declaration(const cldag_graph *graph, int index);
/* The declaration behind a name, such as level{i} for level2. */
const cldag_declaration *cldag_graph_find(const cldag_graph *graph, const char *name, cldag_error **error);

typedef struct cldag_starter_options {
    const char *entry;           /* only this kernel; by default all of the file's */
    const char *const *defines;  /* "NAME" or "NAME=VALUE", NULL-terminated */
    const char *folder;          /* where the graph will be saved; by default the working directory */
    const char *const *includes; /* folders to search for included files, NULL-terminated */
} cldag_starter_options;

/* A commented graph that runs the kernels of an OpenCL C file, with shapes and sizes guessed from their
 * code. */
char *cldag_starter_text(cldag_engine *engine, const char *path, const cldag_starter_options *options,
                         cldag_error **error);

/* The list of built-in nodes or, with a name, one node's attributes and an example. */
char *cldag_nodes_text(const char *name, cldag_error **error);
/* All of that as one page of Markdown. */
char *cldag_nodes_markdown(void);

/* ---- Arrays ---- */

#define CLDAG_MAX_RANK 8

typedef struct cldag_layout cldag_layout;

typedef struct cldag_field {
    const char *name, *type;
    int count; /* of an array; otherwise 1 */
    size_t offset;
    const cldag_layout *layout; /* if the field is a struct itself */
} cldag_field;

/* Where the fields of a struct lie. */
struct cldag_layout {
    size_t size;
    int field_count;
    const cldag_field *fields;
};

/* A dense, row-major array in host memory (`data`) or in an OpenCL buffer (`memory`). */
typedef struct cldag_array {
    const char *type; /* "float", "uchar4", "cfloat", …, or the name of a <struct> */
    int rank;
    int64_t shape[CLDAG_MAX_RANK];
    void *data;
    struct _cl_mem *memory;
    /* For structs. An input with a layout of its own has its fields matched by name, and any name as its
     * type. */
    const cldag_layout *layout;
} cldag_array;

/* ---- Jobs: a graph on an engine, with values and data bound to its names ---- */

typedef struct cldag_job cldag_job;
typedef struct cldag_profile cldag_profile;

/* How far a run in tiles has come. Times are in seconds. */
typedef struct cldag_progress {
    int pass, passes;          /* counted from 1; the pass is 0 before the first */
    int64_t tiles, tiles_done; /* of the sweep over the data that is under way */
    double done;               /* roughly, the share of the whole run */
    int64_t launches;
    double seconds;
    double reading, compiling, computing, writing; /* summed over all threads and ranks */
    uint64_t bytes_read, bytes_written;            /* of arrays, not of files */
} cldag_progress;

typedef struct cldag_job_options {
    bool reference;         /* no optimisation, and one in-order queue */
    cldag_profile *profile; /* records where the time goes; it must outlive the job */
    /* The most bytes for arrays, on the host and on each device; by default what is available. A graph that
     * needs more runs in tiles. The caller's own arrays do not count. */
    size_t memory;
    const char *scratch; /* the folder for such a run's scratch files; by default that of the first output */
    /* Under mpirun or srun, share the tiles among the ranks. Each must make the same calls on its job. */
    bool mpi;
    /* Called during a run in tiles, some tens of times a second, on the thread that started it. */
    void (*on_progress)(const cldag_progress *so_far, void *data);
    void *data;
} cldag_job_options;

cldag_job *cldag_job_new(cldag_engine *engine, const cldag_graph *graph, const cldag_job_options *options);
/* Waits for what was enqueued. */
void cldag_job_free(cldag_job *job);

/* A binding lasts until its name is bound again. A job plans and compiles when it first needs to, and plans
 * again only after a value, a type or a shape has changed. */

/* Binds a param or dimension to a value such as "2.5" or "float", or an input or output to a file. An input
 * file is read once, by the next run; an output file is written by every run. A scalar input also takes a
 * number, and an intermediate buffer that is given a file becomes an output. NULL unbinds. */
bool cldag_job_set(cldag_job *job, const char *name, const char *text, cldag_error **error);
bool cldag_job_set_number(cldag_job *job, const char *name, double value, cldag_error **error);

/* Binds an input or output to the caller's memory, which must be valid during every run. NULL unbinds.
 *
 * Host data for an input is converted by value if the graph declares another type; a vector's lanes may be
 * its last axis. Nothing else is converted: an output must have the type and shape that cldag_job_output
 * gives, and overlap no other array. Buffers of the engine's context are used in place, and so is
 * page-aligned host memory on a CPU device. A ragged input takes three arrays: NAME, NAME.offsets and
 * NAME.shapes. */
bool cldag_job_bind(cldag_job *job, const char *name, const cldag_array *array, cldag_error **error);

/* Lets runs overwrite the array that is bound to an input, whose contents are then undefined. That saves the
 * copy which a kernel that works in place otherwise needs. The same array may also be bound to one output,
 * which updates it in place. An input file that is given up is read again by each run that needs it. */
bool cldag_job_give_up(cldag_job *job, const char *name, bool given_up, cldag_error **error);

/* Finds every error that can be found without running. Sizes that are not bound are assumed, and without a
 * device the kernels are not compiled. If `remarks` is not NULL it receives NULL or lines that say so. */
bool cldag_job_check(cldag_job *job, char **remarks, cldag_error **error);

typedef struct cldag_plan_options {
    bool json;
    bool source; /* add the OpenCL C that the engine wrote */
    bool passes; /* instead, the program as each of the optimiser's passes leaves it */
} cldag_plan_options;

/* The commands, queues and memory of a run, and what was fused. Sizes that are not bound are assumed. */
char *cldag_job_plan_text(cldag_job *job, const cldag_plan_options *options, cldag_error **error);

/* Plans and compiles now, so that the next run need not. */
bool cldag_job_prepare(cldag_job *job, cldag_error **error);

/* Runs the graph and waits for it. */
bool cldag_job_run(cldag_job *job, cldag_error **error);

/* False on every MPI rank but the first, which writes the files and should report for all. */
bool cldag_job_leads(const cldag_job *job);

/* Makes the run that is under way fail soon with CLDAG_ERROR_CANCELLED. The job stays usable. Any thread or a
 * signal handler may call this. */
void cldag_job_cancel(cldag_job *job);
/* From now on a run asks `should_stop`, on the thread that started it and about every 50 ms, and is cancelled
 * if it says so. NULL ends that. */
void cldag_job_set_poll(cldag_job *job, bool (*should_stop)(void *data), void *data);

/* Binds `count` arrays and runs, as one call: for languages in which each call has a cost. */
bool cldag_job_run_on(cldag_job *job, int count, const char *const *names, const cldag_array *arrays,
                      cldag_error **error);

/* Starts a run after `waits` and after the job's earlier runs. If `done` is not NULL it receives an event for
 * the end, which the caller releases. The call itself waits only where the host must: for a loop's `until`, a
 * value computed on the device, or room in a loop of thousands of commands. Such a run is never cut into
 * tiles. */
bool cldag_job_enqueue(cldag_job *job, int wait_count, struct _cl_event *const *waits,
                       struct _cl_event **done, cldag_error **error);
/* Waits for the runs enqueued, tests the last one's assertions and writes its output files. A new
 * value, type or shape before this call also waits for them, but discards those results. */
bool cldag_job_wait(cldag_job *job, cldag_error **error);

typedef struct cldag_stats {
    double execute_ms,
        fastest_ms;    /* median and least wall time of an execution, the data being on the device */
    double prepare_ms; /* for planning and compiling */
    int64_t launches;  /* of kernels, in one execution */
    int queues;
    size_t device_bytes;
} cldag_stats;

/* As cldag_job_run, but executes the graph `repeat` times between one upload and one download. */
bool cldag_job_measure(cldag_job *job, int repeat, cldag_stats *stats, cldag_error **error);

/* The names of the outputs under the present bindings, NULL-terminated. They last until a binding changes. */
const char *const *cldag_job_outputs(cldag_job *job, cldag_error **error);

/* Gives an output's type and shape, planning if need be, and where it lies. An output that is not bound to
 * the caller's memory lies in the job's, from the end of a run until a binding changes. */
bool cldag_job_output(cldag_job *job, const char *name, cldag_array *array, cldag_error **error);

/* Whether the output is declared with `rows`. If so, from the end of a run until the next binding
 * cldag_job_output gives only the rows that count; at other times it gives the room that a run needs. */
bool cldag_job_output_has_rows(cldag_job *job, const char *name);

/* After a run, an output in host memory as text for people, shortened if it is large. */
char *cldag_job_output_text(cldag_job *job, const char *name, cldag_error **error);

typedef struct cldag_trial_options {
    /* How far floats may differ, as a fraction of an output's largest magnitude. By default 1e-4 for
     * float. */
    double tolerance;
    /* Called before each kernel or combination is tried. On a CPU device it may then crash the process. */
    void (*on_trial)(const char *what, void *data);
    void *data;
} cldag_trial_options;

/* Runs each <kernel> alone between poisoned guard bands, and then compares a reference run with an optimised
 * one. Returns a summary, or fails with CLDAG_ERROR_RUN and every fault found. Writes no output file. */
char *cldag_job_verify(cldag_job *job, const cldag_trial_options *options, cldag_error **error);

/* Times every combination of the `choices` of the params that are not bound, and stores the fastest that
 * keeps the results, for later jobs of this graph on this device with the same sizes and params. Returns a
 * table. Writes no output file. */
char *cldag_job_tune(cldag_job *job, const cldag_trial_options *options, cldag_error **error);

/* For a prepared job: a sentence on the stored values that it took, or NULL. It lasts until the next
 * binding. */
const char *cldag_job_tuning_note(const cldag_job *job);

/* Fails if the caller could not write files of its own at these paths (NULL-terminated), or if they would
 * replace each other or a file that the job uses. */
bool cldag_job_check_destinations(cldag_job *job, const char *const *paths, cldag_error **error);

/* ---- Pictures ---- */

typedef enum cldag_view {
    CLDAG_VIEW_GRAPH, /* as written; needs no device or data, and shows faults in the flow of data in red */
    CLDAG_VIEW_SCHEDULE, /* the plan that runs on the engine's device */
} cldag_view;

/* Writes a .svg, .png or .pdf file, which takes Graphviz, or a .dot file, which does not. */
bool cldag_job_draw(cldag_job *job, cldag_view view, const char *path, cldag_error **error);
/* The same picture in the DOT language, and as SVG. */
char *cldag_job_dot(cldag_job *job, cldag_view view, cldag_error **error);
char *cldag_job_svg(cldag_job *job, cldag_view view, cldag_error **error);

/* ---- Profiles: where the time of a job or a batch went ---- */

/* Pass it in the options of one job or batch. Its size is bounded, however long that runs. */
cldag_profile *cldag_profile_new(void);
void cldag_profile_free(cldag_profile *profile);
/* Makes the report show the inputs and outputs too, which takes time. Call it before anything runs. */
void cldag_profile_show_data(cldag_profile *profile);

/* These three may be called whenever nothing is running, also after the job is freed. */

/* A short table for people. */
char *cldag_profile_table(const cldag_profile *profile);
/* JSON in Chrome's trace format, for Perfetto. */
char *cldag_profile_trace(const cldag_profile *profile);
/* One self-contained HTML page. Without Graphviz it lacks the picture of the graph. */
char *cldag_profile_report(const cldag_profile *profile);

/* ---- Batches: one run for each of many items, with reading, computing and writing overlapped ---- */

typedef struct cldag_batch_summary {
    int64_t total, done, skipped, failed; /* in a dry run, `done` counts the items that would run */
    bool stopped;                         /* before every item had its turn */
    bool reports;                         /* false on every MPI rank but the first, which counts for all */
    int ranks, devices, threads;
    double seconds;
    double read_seconds, plan_seconds, compute_seconds, write_seconds; /* summed over the threads */
    uint64_t bytes_read, bytes_written;                                /* of arrays, not of files */
    cldag_stats stats; /* for one item; the times need the option `measure` */

    double compile_seconds; /* summed over the threads that waited for it, and no part of the others */
    bool open_ended;        /* items come from a pipe or a watched folder, so `total` counts those so far */
    bool resumable;         /* a journal records the items */
    int unshared_ranks;     /* if a launcher started this many ranks, but a script ran this batch alone */
} cldag_batch_summary;

typedef enum cldag_batch_event {
    CLDAG_ITEM_FAILED,    /* the text is the cause */
    CLDAG_ITEM_WOULD_RUN, /* in a dry run: the files that it would write, and why */
    CLDAG_ITEM_RESULT,    /* its outputs for people to read, when none is bound to a file */
} cldag_batch_event;

typedef struct cldag_batch_options {
    /* NULL-terminated lists of "NAME=TEXT". The items come from `each`, `frames`, `manifest` or `sweeps`.
     * "-" is the standard input in `frames`, and the standard output in `bindings`. */
    const char *const *each;     /* inputs and patterns, whose files pair up by what the wildcards match */
    const char *const *frames;   /* inputs and stacks, which are sliced along `axis` */
    const char *const *bindings; /* as for cldag_job_set, with {stem}, {index} and {shard} */
    const char *manifest;        /* a table with a column for each name and a row for each item */
    int axis;

    bool resume, dry_run;
    const char *journal; /* its folder; by default .cldag-journal, beside the outputs */
    int shard, shards;   /* take only one of `shards` equal parts, counted from 0 */
    bool mpi;            /* under mpirun or srun, start MPI and share the items among the ranks */

    const char *device; /* as for an engine, or several with commas between them, or "all" */
    int threads;
    bool reference, measure;
    cldag_profile *profile;
    const char *const *reserved; /* files that the caller will write, checked as outputs are */

    /* These are called from any thread, one call at a time. on_progress is called about ten times a second,
     * and returns false to stop once the items in flight are finished. */
    void (*on_item)(cldag_batch_event event, const char *item, const char *text, void *data);
    bool (*on_progress)(const cldag_batch_summary *so_far, void *data);
    void *data;

    const int *axes;            /* NULL, or in place of `axis` one for each of `frames` */
    const char *const *sweeps;  /* "NAME=START:STOP:STEP" or "NAME=A,B,C": an item for each combination */
    const char *const *carries; /* "INPUT=OUTPUT": the input gets the previous item's output */
    bool watch;                 /* takes the files of `each` as they arrive, until on_progress stops it */
    bool force_mpi;             /* starts MPI even if the launcher ran a script; every rank must get here */
    size_t memory;              /* the most for arrays, in bytes; by default what is available */
    const char *scratch;        /* the folder for an item that does not fit in that */
} cldag_batch_options;

/* Fails if the batch cannot start or go on. Items that fail are only reported and counted. The summary is
 * always filled in. */
bool cldag_batch_run(const cldag_graph *graph, const cldag_batch_options *options,
                     cldag_batch_summary *summary, cldag_error **error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
