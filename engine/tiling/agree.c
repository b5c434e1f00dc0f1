/* Keeping the ranks of a run in step, so that they go on or stop together. */
#include "tiling/run.h"

#include <limits.h>

typedef struct {
    bool failed;
    ErrorCode code;
    char message[2048];
} Verdict;

bool ranks_agree(const Ranks *ranks, bool ok, GError **error)
{
    if (ranks->seat.size == 1)
        return ok;
    g_autofree Verdict *all = g_new0(Verdict, ranks->seat.size);
    Verdict mine = {!ok, ok ? ERROR_RUN : (ErrorCode)(*error)->code};
    g_strlcpy(mine.message, ok ? "" : (*error)->message, sizeof mine.message);
    ranks_gather(ranks, &mine, sizeof mine, all);
    for (int rank = 0; ok && rank < ranks->seat.size; rank++)
        if (all[rank].failed)
            return fail(error, all[rank].code, "%s\n  (on rank %d)", all[rank].message, rank);
    return ok;
}

bool run_agree(Run *run, bool ok, GError **error)
{
    return ranks_agree(run->options->ranks, ok, error) &&
           (!atomic_load(&run->stopped) || fail(error, ERROR_CANCELLED, "the run was cancelled"));
}

typedef struct {
    cldag_progress progress;
    bool finished, stopped;
} Status;

static void add_progress(cldag_progress *sum, const cldag_progress *part)
{
    sum->tiles_done += part->tiles_done;
    sum->done += part->done;
    sum->launches += part->launches;
    sum->reading += part->reading;
    sum->compiling += part->compiling;
    sum->computing += part->computing;
    sum->writing += part->writing;
    sum->bytes_read += part->bytes_read;
    sum->bytes_written += part->bytes_written;
}

bool run_check_in(Run *run, bool finished)
{
    const TilingOptions *options = run->options;
    Status mine = {.finished = finished};
    mine.stopped = !options->on_progress(&run->reported, options->data) || atomic_load(&run->stopped);
    g_mutex_lock(&run->lock);
    mine.progress = run->progress;
    g_mutex_unlock(&run->lock);

    g_autofree Status *all = g_new(Status, options->ranks->seat.size);
    ranks_gather(options->ranks, &mine, sizeof mine, all);
    run->reported = all[0].progress;
    run->reported.seconds = (double)(timeline_now() - run->start) / 1e9;
    for (int rank = 0; rank < options->ranks->seat.size; rank++) {
        if (rank > 0)
            add_progress(&run->reported, &all[rank].progress);
        if (all[rank].stopped)
            atomic_store(&run->stopped, true);
        finished &= all[rank].finished;
    }
    return finished;
}

char *run_share_text(const Run *run, const char *text)
{
    char mine[PATH_MAX] = {0}, *all = g_malloc_n((size_t)run->options->ranks->seat.size, sizeof mine);
    g_strlcpy(mine, text ? text : "", sizeof mine);
    ranks_gather(run->options->ranks, mine, sizeof mine, all);
    return all;
}
