/* A batch from start to finish: set-up, the workers' threads, and the files that gather all items. */
#include "base/order.h"
#include "batch/digest.h"
#include "batch/worker.h"
#include "job/handles.h"

#include <stdlib.h>

enum { PROGRESS_MICROSECONDS = 100000, POLL_MICROSECONDS = 500 };

void batch_stop(Batch *batch, GError *error)
{
    g_atomic_int_set(&batch->stopped, true);
    team_stop(batch->team);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    if (!batch->error)
        batch->error = g_steal_pointer(&error);
    g_clear_error(&error);
}

/* The main thread's view of a batch. */
typedef struct {
    Batch batch;
    int64_t start, shown; /* in microseconds */
    cldag_batch_summary *summary;
} Watch;

/* Brings the summary up to date, serves the other ranks, and lets the caller show progress or stop the batch.
 */
static void look(Watch *watch)
{
    Batch *batch = &watch->batch;
    g_mutex_lock(&batch->lock);
    *watch->summary = batch->counts;
    g_mutex_unlock(&batch->lock);
    team_poll(batch->team, watch->summary);
    int64_t now = g_get_monotonic_time();
    watch->summary->seconds = (double)(now - watch->start) / G_USEC_PER_SEC;
    if (!batch->options->on_progress || now - watch->shown < PROGRESS_MICROSECONDS)
        return;
    watch->shown = now;
    g_mutex_lock(&batch->lock);
    bool goes_on = batch->options->on_progress(watch->summary, batch->options->data);
    g_mutex_unlock(&batch->lock);
    if (!goes_on)
        batch_stop(batch, NULL);
}

typedef struct {
    Batch *batch;
    int number;
    bool is_second_turn;
    GThread *thread;
} Shift;

static void *work(void *data)
{
    const Shift *shift = data;
    Batch *batch = shift->batch;
    Variants *variants = batch->devices->pdata[(guint)shift->number % batch->devices->len];
    Worker *worker = worker_new(batch, variants, shift->number + 1);
    for (Span items; !shift->is_second_turn && team_claim(batch->team, &items);)
        worker_run(worker, items, false);
    for (guint i = 0; shift->is_second_turn && i < batch->suspects->len; i++) {
        int64_t index = g_array_index(batch->suspects, Suspect, i).index;
        worker_run(worker, (Span){index, index + 1}, true);
    }
    worker_free(worker);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    if (--batch->working == 0)
        g_cond_signal(&batch->idle);
    return NULL;
}

static void run_threads(Watch *watch, int count, bool is_second_turn)
{
    Batch *batch = &watch->batch;
    g_autofree Shift *shifts = g_new(Shift, (size_t)count);
    batch->working = count;
    for (int i = 0; i < count; i++) {
        shifts[i] = (Shift){batch, i, is_second_turn};
        shifts[i].thread = g_thread_new("worker", work, &shifts[i]);
    }
    const Seat *seat = team_seat(batch->team);
    int64_t pause = seat->rank == 0 && seat->size > 1 ? POLL_MICROSECONDS : PROGRESS_MICROSECONDS;
    for (bool is_working = true; is_working;) {
        g_mutex_lock(&batch->lock);
        if (batch->working > 0)
            g_cond_wait_until(&batch->idle, &batch->lock, g_get_monotonic_time() + pause);
        is_working = batch->working > 0;
        g_mutex_unlock(&batch->lock);
        look(watch);
    }
    for (int i = 0; i < count; i++)
        g_thread_join(shifts[i].thread);
}

static int compare_suspects(const void *a, const void *b)
{
    return COMPARE(((const Suspect *)a)->attempts, ((const Suspect *)b)->attempts);
}

static void run_items(Watch *watch, const Terms *terms)
{
    Batch *batch = &watch->batch;
    GError *error = NULL;
    batch->counts.total = terms->items.hi - terms->items.lo;
    batch->outputs->token = terms->token;
    if (!batch->options->dry_run && !terms->stacks_finished && !stacks_open(batch->outputs, &error))
        batch_stop(batch, error);
    run_threads(watch, batch->counts.threads, false);

    /* An item that may have crashed the process goes last and alone, so that it cannot keep the others from
     * running. */
    g_array_sort(batch->suspects, compare_suspects);
    if (batch->suspects->len > 0)
        run_threads(watch, 1, true);

    /* A stack that is about to be finished needs no more care than any other file. */
    bool is_unfinished = batch->counts.failed > 0 || g_atomic_int_get(&batch->stopped);
    GError *failure = NULL;
    if (!stacks_confirm(batch->outputs, batch->journal, is_unfinished, &failure))
        batch_stop(batch, failure);

    size_t times = (size_t)MIN(batch->time_count, TIMES_KEPT);
    qsort(batch->times, times, sizeof *batch->times, compare_doubles);
    batch->counts.stats.execute_ms = batch->times[times / 2];
    batch->counts.stats.fastest_ms = batch->times[0];
}

static bool gather(Watch *watch, const Terms *terms, GError **error)
{
    Batch *batch = &watch->batch;
    cldag_batch_summary *summary = watch->summary;
    for (look(watch); team_is_working(batch->team); look(watch))
        g_usleep(POLL_MICROSECONDS);
    summary->stopped = summary->done + summary->skipped + summary->failed < summary->total;
    if (*error || !team_check(batch->team, error))
        return false;
    if (summary->stopped || batch->options->dry_run || !batch->journal)
        return true;
    if (!tables_write(batch->outputs, batch->journal, error))
        return false;
    FOR_EACH (const Sink, sink, batch->outputs->sinks)
        if (sink->stack && summary->failed > 0)
            return fail(error, ERROR_DATA,
                        "%s was not written, because it would have holes\n"
                        "mend what failed, and run the same command with --resume",
                        sink->path);
    return !batch->outputs->has_stacks || terms->stacks_finished ||
           stacks_commit(batch->outputs, batch->journal, error);
}

/* Ranks that see other items must not share a batch. */
static uint64_t identify(const Batch *batch, const Terms *terms)
{
    g_autoptr(Digest) digest = digest_new();
    g_autofree char *last = items_name(batch->items, batch->items->count - 1);
    digest_add_text(digest, last);
    digest_add_number(digest, (uint64_t)terms->items.lo);
    digest_add_number(digest, (uint64_t)terms->items.hi);
    return digest_value(digest);
}

static bool run(Watch *watch, const Document *document, GError **error)
{
    Batch *batch = &watch->batch;
    const Seat *seat = team_seat(batch->team);
    batch->counts = (cldag_batch_summary){.reports = seat->rank == 0, .ranks = seat->size};
    watch->summary->reports = seat->rank == 0;
    Terms terms = {0};
    uint64_t identity = batch_set_up(batch, document, &terms, error) ? identify(batch, &terms) : 0;
    double prepare_ms = (double)(g_get_monotonic_time() - watch->start) / 1e3;
    if (!team_start(batch->team, identity, &terms, error))
        return seat->rank > 0;

    run_items(watch, &terms);
    batch->counts.stats.prepare_ms = prepare_ms;
    *error = g_steal_pointer(&batch->error);
    if (seat->rank == 0)
        return gather(watch, &terms, error);
    /* Other machines see what a file holds once it is closed. */
    stacks_close(batch->outputs);
    if (batch->journal)
        journal_finish(batch->journal);
    team_leave(batch->team, &batch->counts, error);
    return true;
}

bool cldag_batch_run(const cldag_graph *graph, const cldag_batch_options *options,
                     cldag_batch_summary *summary, cldag_error **error)
{
    GError *cause = NULL;
    *summary = (cldag_batch_summary){.reports = true};
    int64_t now = g_get_monotonic_time();
    g_autofree Watch *watch = g_new(Watch, 1);
    *watch = (Watch){.start = now, .shown = now, .summary = summary};
    Batch *batch = &watch->batch;
    batch->options = options ? options : &(const cldag_batch_options){0};
    batch->timeline = batch->options->profile ? batch->options->profile->timeline : NULL;
    batch->devices = g_ptr_array_new_with_free_func((GDestroyNotify)variants_free);
    batch->suspects = g_array_new(FALSE, FALSE, sizeof(Suspect));

    g_mutex_init(&batch->lock);
    g_cond_init(&batch->idle);

    batch->team = team_join(batch->options, &cause);
    bool done = batch->team && run(watch, graph->document, &cause);
    summary->seconds = (double)(g_get_monotonic_time() - now) / G_USEC_PER_SEC;

    outputs_free(batch->outputs);
    g_ptr_array_unref(batch->devices);
    g_array_unref(batch->suspects);
    journal_free(batch->journal);
    inputs_free(batch->inputs);
    items_free(batch->items);
    team_free(batch->team);
    g_cond_clear(&batch->idle);
    g_mutex_clear(&batch->lock);
    return done || api_fail(cause, error);
}
