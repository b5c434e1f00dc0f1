/* What the commands of the cldag program share. Each command has a file, and a line in main.c's table. */
#pragma once

#include <cldag.h>
#include <glib.h>
#include <jansson.h>

enum { STATUS_OK, STATUS_FAILED, STATUS_MISTAKE, STATUS_SIGNALLED = 128 /* plus the signal */ };

typedef struct Command Command;

struct Command {
    const char *name, *arguments, *summary;
    /* `words` starts with the command's name. Returns the exit status. */
    int (*run)(const Command *command, char **words);
};

int command_run(const Command *command, char **words);
int command_batch(const Command *command, char **words);
int command_check(const Command *command, char **words);
int command_plan(const Command *command, char **words);
int command_draw(const Command *command, char **words);
int command_verify(const Command *command, char **words);
int command_tune(const Command *command, char **words);
int command_new(const Command *command, char **words);
int command_devices(const Command *command, char **words);
int command_nodes(const Command *command, char **words);

/* These print to stderr and return the exit status that fits. The first frees the error. */
int report(cldag_error *error);
int complain(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints and frees a text of the engine's, or reports *error if the text is NULL. */
int show(char *text, cldag_error **error);

/* Writes a whole file, creating its folders. */
int save(const char *path, const char *text);
/* The same for --stats. Takes over `more`, an object with the command's own keys. */
int save_stats(const char *path, const cldag_stats *stats, json_t *more);

/* Takes the options out of `words`, and returns the other words, or NULL after complaining. Prints the help
 * and exits when asked for it. `more` may be NULL. Take text with G_OPTION_ARG_FILENAME, which ignores the
 * locale. */
char **parse_options(const Command *command, char **words, const GOptionEntry *options,
                     const GOptionEntry *more);

// clang-format off
#define DEVICE_OPTION(into) {"device", 'd', 0, G_OPTION_ARG_FILENAME, into, \
                             "An index, part of a name, cpu, gpu, several with commas, or all (default: the best GPU, else the CPU)", "DEVICE"}
// clang-format on

/* A job made from "GRAPH NAME=VALUE…" and the options --device, --reference, --memory and --scratch. Start
 * with zeros. */
typedef struct {
    char *device;
    gboolean reference;
    size_t memory; /* in bytes, or 0 */
    char *scratch;
    char **words; /* the graph's path, then the bindings */
    cldag_engine *engine;
    cldag_graph *graph;
    cldag_job *job;
} Session;

/* Reads the command line, with the command's own `options` (or NULL), and loads the graph. */
int session_parse(Session *session, const Command *command, char **words, const GOptionEntry *options);
/* Then makes the job and binds the names. The command line adds to `options`. */
int session_start(Session *session, cldag_job_options options);
/* Both, with no further options. */
int session_open(Session *session, const Command *command, char **words, const GOptionEntry *options);
void session_clear(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

/* What the command line binds to a name, or NULL. */
const char *session_binding(const Session *session, const char *name);

/* The options --trace, --report and --profile. Start with zeros, and declare it before the session. */
typedef struct {
    char *trace, *report;
    gboolean table;
    cldag_profile *profile;
} Profiling;

// clang-format off
#define PROFILING_OPTIONS(p) \
    {"trace", 0, 0, G_OPTION_ARG_FILENAME, &(p).trace, "Save a trace for Perfetto", "FILE.json"}, \
    {"report", 0, 0, G_OPTION_ARG_FILENAME, &(p).report, "Save a page that shows where the time went", "FILE.html"}, \
    {"profile", 0, 0, G_OPTION_ARG_NONE, &(p).table, "Print where the time went"}
// clang-format on

/* After the options are parsed: the profile to record into, or NULL if none of them was given. */
cldag_profile *profiling_start(Profiling *profiling);
/* The files that these options and --stats (or NULL) will write. Free them with g_strfreev. */
char **profiling_paths(const Profiling *profiling, const char *stats_path);
/* Saves and prints what was asked for. */
int profiling_finish(const Profiling *profiling);
void profiling_clear(Profiling *profiling);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Profiling, profiling_clear)

/* These set the environment of drivers, so call them before a device is opened. */
void drivers_limit_threads(void);
void drivers_pin_threads(void);
void drivers_expect_timing(void);
void drivers_expect_one_execution(void);

/* From now on, a kernel that crashes the process ends it with `advice` and STATUS_FAILED. The text must last.
 * Call it again after compiling: LLVM puts in a handler of its own, which lets an abort through.
 */
void guard_against_crashes(const char *advice);
#define CRASH_ADVICE "a kernel probably left its buffers: 'cldag verify' with the same arguments finds which"
