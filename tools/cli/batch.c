#include "cli.h"
#include "progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The signal that asked the batch to stop, or 0. */
static atomic_int interruption;

static void on_signal(int number)
{
    atomic_store(&interruption, number);
}

/* A second signal ends the process at once, which loses only the items in flight. */
static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static bool on_progress(const cldag_batch_summary *so_far, void *progress)
{
    fflush(stdout);
    progress_show(progress, so_far);
    return !atomic_load(&interruption);
}

static void on_item(cldag_batch_event event, const char *item, const char *text, void *progress)
{
    progress_erase(progress);
    if (event != CLDAG_ITEM_FAILED)
        printf("%s: %s\n", item, text);
    else if (g_str_has_prefix(text, item) && text[strlen(item)] == ':')
        complain(STATUS_FAILED, "%s", text);
    else
        complain(STATUS_FAILED, "%s: %s", item, text);
}

static bool parse_shard(const char *text, cldag_batch_options *options)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);
    guint64 shard = 0, shards = 0;
    bool parsed = g_strv_length(parts) == 2 &&
                  g_ascii_string_to_unsigned(parts[0], 10, 0, G_MAXINT, &shard, NULL) &&
                  g_ascii_string_to_unsigned(parts[1], 10, 1, G_MAXINT, &shards, NULL);
    options->shard = (int)shard;
    options->shards = (int)shards;
    return parsed;
}

/* --frames and --axis in their order, which GLib's own kinds of option do not keep. */
static struct {
    GPtrArray *words;
    GArray *axes;
    int axis_count, last_axis;
    bool is_misplaced; /* an --axis follows no --frames of its own */
    bool last_has_axis;
} frames;

static gboolean add_frames(const char *option G_GNUC_UNUSED, const char *word, void *data G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    g_ptr_array_add(frames.words, g_strdup(word));
    g_array_set_size(frames.axes, frames.words->len);
    frames.last_has_axis = false;
    return TRUE;
}

static gboolean add_axis(const char *option, const char *text, void *data G_GNUC_UNUSED, GError **error)
{
    gint64 axis = 0;
    if (!g_ascii_string_to_signed(text, 10, G_MININT, G_MAXINT, &axis, error)) {
        g_prefix_error(error, "%s: ", option);
        return FALSE;
    }
    frames.is_misplaced |= frames.axes->len == 0 || frames.last_has_axis;
    frames.last_has_axis = true;
    frames.last_axis = (int)axis;
    frames.axis_count++;
    if (frames.axes->len > 0)
        g_array_index(frames.axes, int, frames.axes->len - 1) = (int)axis;
    return TRUE;
}

static bool writes_standard_output(const char *const *bindings)
{
    for (; *bindings; bindings++)
        if (g_strcmp0(strchr(*bindings, '='), "=-") == 0)
            return true;
    return false;
}

static int save_batch_stats(const char *path, const cldag_batch_summary *summary)
{
    return save_stats(path, &summary->stats,
                      json_pack("{sI sI sI sI sf sf sf sf sf sf si si si}", "items",
                                (json_int_t)summary->total, "done", (json_int_t)summary->done, "skipped",
                                (json_int_t)summary->skipped, "failed", (json_int_t)summary->failed,
                                "seconds", summary->seconds, "read_seconds", summary->read_seconds,
                                "plan_seconds", summary->plan_seconds, "compile_seconds",
                                summary->compile_seconds, "compute_seconds", summary->compute_seconds,
                                "write_seconds", summary->write_seconds, "ranks", summary->ranks, "devices",
                                summary->devices, "threads", summary->threads));
}

static int run_batch(const Session *session, cldag_batch_options *options, Profiling *profiling,
                     const char *stats_path, bool quiet)
{
    g_auto(GStrv) reserved = profiling_paths(profiling, stats_path);
    Progress progress = progress_new(quiet || options->dry_run);
    options->bindings = (const char *const *)session->words + 1;
    options->device = session->device;
    options->reference = session->reference;
    options->memory = session->memory;
    options->scratch = session->scratch;
    options->measure = stats_path != NULL;
    options->profile = profiling_start(profiling);
    options->reserved = (const char *const *)reserved;
    options->on_item = on_item;
    options->on_progress = on_progress;
    options->data = &progress;

    catch_signals();
    cldag_batch_summary summary;
    cldag_error *error = NULL;
    bool ran = cldag_batch_run(session->graph, options, &summary, &error);
    progress_erase(&progress);
    int status = !ran ? report(error) : summary.failed || summary.stopped ? STATUS_FAILED : STATUS_OK;
    if (!summary.reports)
        return STATUS_OK;
    /* The profile's table must not end up among the frames. */
    if (writes_standard_output(options->bindings))
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if ((summary.total > 0 || (ran && summary.open_ended)) &&
        (!quiet || summary.failed || (summary.stopped && !options->watch)))
        progress_summarise(&summary, options->dry_run);
    if (ran && !options->dry_run) {
        int profiled = profiling_finish(profiling),
            saved = stats_path ? save_batch_stats(stats_path, &summary) : STATUS_OK;
        status = MAX(status, MAX(profiled, saved));
    }
    int signal_number = atomic_load(&interruption);
    return summary.stopped && signal_number ? STATUS_SIGNALLED + signal_number : status;
}

int command_batch(const Command *command, char **words)
{
    cldag_batch_options batch = {.mpi = true};
    g_auto(GStrv) each = NULL, sweeps = NULL, carries = NULL, manifests = NULL, shards = NULL;
    g_autoptr(GPtrArray) frame_words = frames.words = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_autoptr(GArray) axes = frames.axes = g_array_new(FALSE, TRUE, sizeof(int));
    g_autofree char *journal = NULL, *stats_path = NULL;
    gboolean resume = FALSE, dry_run = FALSE, quiet = FALSE, watch = FALSE, force_mpi = FALSE;
    g_auto(Profiling) profiling = {0};
    const GOptionEntry options[] = {
        {"each", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &each, "An item for each file; several patterns pair up",
         "NAME=PATTERN"},
        {"frames", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, add_frames,
         "An item for each slice of a stack, or raw frame from - or a FIFO", "NAME=FILE"},
        {"axis", 0, 0, G_OPTION_ARG_CALLBACK, add_axis,
         "The axis of all --frames (default: 0); if repeated, of the one before it", "N"},
        {"manifest", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &manifests, "An item for each row of a table",
         "FILE.csv"},
        {"sweep", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &sweeps, "An item for each value of 1:3:0.5 or 1,2,4",
         "NAME=VALUES"},
        {"watch", 0, 0, G_OPTION_ARG_NONE, &watch, "Go on with the files of --each as they arrive"},
        {"carry", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &carries, "Give the input the previous item's output",
         "INPUT=OUTPUT"},
        {"resume", 0, 0, G_OPTION_ARG_NONE, &resume, "Skip the items that are finished and unchanged"},
        {"dry-run", 'n', 0, G_OPTION_ARG_NONE, &dry_run, "List what would run, and why"},
        {"shard", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &shards, "Take only part I of N, counted from 0", "I/N"},
        {"mpi", 0, 0, G_OPTION_ARG_NONE, &force_mpi, "Share the items among the ranks, even from a script"},
        {"journal", 0, 0, G_OPTION_ARG_FILENAME, &journal,
         "Keep the journal here (default: beside the outputs)", "FOLDER"},
        {"threads", 'j', 0, G_OPTION_ARG_INT, &batch.threads,
         "Items in flight (default: one more than the cores)", "N"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print only what goes wrong"},
        {"stats", 0, 0, G_OPTION_ARG_FILENAME, &stats_path, "Save times and counts as JSON", "FILE"},
        PROFILING_OPTIONS(profiling),
        {NULL},
    };
    g_auto(Session) session = {0};
    guard_against_crashes(
        "a kernel probably left its buffers: 'cldag verify' on an item's files finds which\n"
        "  finished items are safe, and --resume leaves the items that were running until last");
    int status = session_parse(&session, command, words, options);
    if (status != STATUS_OK)
        return status;
    if ((manifests && manifests[1]) || (shards && shards[1]))
        return complain(STATUS_MISTAKE, "--%s is given twice\n  run a batch for each",
                        shards && shards[1] ? "shard" : "manifest");
    if (shards && !parse_shard(*shards, &batch))
        return complain(STATUS_MISTAKE, "'%s' is not a shard\n  write I/N, such as 0/4 for the first of four",
                        *shards);
    if (frames.axis_count > 1 && frames.is_misplaced)
        return complain(STATUS_MISTAKE, "of several --axis, each must follow a --frames of its own\n"
                                        "  write --frames a=a.tif --axis 1 --frames b=b.tif --axis 0");
    batch.each = (const char *const *)each;
    batch.frames = (const char *const *)frame_words->pdata;
    batch.axis = frames.last_axis;
    batch.axes = frames.axis_count > 1 ? &g_array_index(axes, int, 0) : NULL;
    batch.sweeps = (const char *const *)sweeps;
    batch.carries = (const char *const *)carries;
    batch.watch = watch;
    batch.force_mpi = force_mpi;
    batch.manifest = manifests ? *manifests : NULL;
    batch.journal = journal;
    batch.resume = resume;
    batch.dry_run = dry_run;
    return run_batch(&session, &batch, &profiling, stats_path, quiet);
}
