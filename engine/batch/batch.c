/* A batch from start to finish: set-up, the workers' threads, and the files that gather all items. */
#include "base/order.h"
#include "batch/digest.h"
#include "batch/worker.h"
#include "job/handles.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PROGRESS_MICROSECONDS = 100000, POLL_MICROSECONDS = 500, WATCH_MICROSECONDS = 10000 };

typedef struct {
    Worker *worker;
    bool is_second_turn;
    GThread *thread;
} WorkerThread;

/* The main thread's view of a batch. */
typedef struct {
    Batch batch;
    int64_t start, shown; /* in microseconds */
    cldag_batch_summary *summary;
    WorkerThread *threads; /* a worker keeps its memory from one round of items to the next */
} Supervisor;

static int64_t count_ended(const cldag_batch_summary *summary)
{
    return summary->done + summary->skipped + summary->failed;
}

static double seconds_so_far(const Supervisor *supervisor)
{
    return (double)(g_get_monotonic_time() - supervisor->start) / G_USEC_PER_SEC;
}

/* Brings the summary up to date, serves the other ranks, and lets the caller show progress or stop the
 * batch. */
static void look(Supervisor *supervisor)
{
    Batch *batch = &supervisor->batch;
    cldag_batch_summary *summary = supervisor->summary;
    g_mutex_lock(&batch->lock);
    *summary = batch->counts;
    g_mutex_unlock(&batch->lock);
    g_autoptr(GString) rows = g_string_new(NULL);
    team_poll(batch->team, summary, rows);
    GError *error = NULL;
    if (rows->len > 0 && !tables_add(batch->tables, rows, &error))
        batch_stop(batch, error);
    summary->total = summary->total == ENDLESS ? count_ended(summary) : summary->total;
    summary->seconds = seconds_so_far(supervisor);
    int64_t now = g_get_monotonic_time();
    if (!batch->options->on_progress || now - supervisor->shown < PROGRESS_MICROSECONDS)
        return;
    supervisor->shown = now;
    g_mutex_lock(&batch->lock);
    bool goes_on = batch->options->on_progress(summary, batch->options->data);
    g_mutex_unlock(&batch->lock);
    if (!goes_on)
        batch_stop(batch, NULL);
}

static void *work(void *data)
{
    const WorkerThread *thread = data;
    Batch *batch = thread->worker->batch;
    for (Span items; !thread->is_second_turn && team_claim(batch->team, &items);)
        worker_run(thread->worker, items, false);
    for (guint i = 0; thread->is_second_turn && i < batch->suspects->len; i++) {
        int64_t index = g_array_index(batch->suspects, Suspect, i).index;
        worker_run(thread->worker, (Span){index, index + 1}, true);
        /* The next may crash the process before this one is recorded. */
        committer_drain(batch->committer);
    }
    /* The last one waits for the disk, so that the main thread can go on serving the other ranks. */
    g_mutex_lock(&batch->lock);
    bool is_last = --batch->working == 1;
    g_mutex_unlock(&batch->lock);
    if (!is_last)
        return NULL;
    committer_drain(batch->committer);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    batch->working = 0;
    g_cond_signal(&batch->idle);
    return NULL;
}

static void run_threads(Supervisor *supervisor, int count, bool is_second_turn)
{
    Batch *batch = &supervisor->batch;
    batch->working = count + 1;
    for (int i = 0; i < count; i++) {
        WorkerThread *thread = &supervisor->threads[i];
        if (!thread->worker)
            thread->worker = worker_new(batch, batch->devices->pdata[(guint)i % batch->devices->len], i + 1);
        thread->is_second_turn = is_second_turn;
        thread->thread = g_thread_new("worker", work, thread);
    }
    const Seat *seat = &team_ranks(batch->team)->seat;
    int64_t pause = seat->rank == 0 && seat->size > 1 ? POLL_MICROSECONDS : PROGRESS_MICROSECONDS;
    for (bool is_working = true; is_working;) {
        g_mutex_lock(&batch->lock);
        if (batch->working > 0)
            g_cond_wait_until(&batch->idle, &batch->lock, g_get_monotonic_time() + pause);
        is_working = batch->working > 0;
        g_mutex_unlock(&batch->lock);
        look(supervisor);
    }
    for (int i = 0; i < count; i++)
        g_thread_join(supervisor->threads[i].thread);
}

static int compare_suspects(const void *a, const void *b)
{
    return COMPARE(((const Suspect *)a)->attempts, ((const Suspect *)b)->attempts);
}

/* Runs the items that the team has to hand out. */
static void run_round(Supervisor *supervisor)
{
    Batch *batch = &supervisor->batch;
    run_threads(supervisor, batch->counts.threads, false);
    /* An item that may have crashed the process goes last and alone, so that it cannot keep the others from
     * running. */
    g_array_sort(batch->suspects, compare_suspects);
    if (batch->suspects->len > 0)
        run_threads(supervisor, 1, true);
    g_array_set_size(batch->suspects, 0);
}

/* Waits for files to arrive, and makes them the items. False once the batch is stopped. */
static bool await_arrivals(Supervisor *supervisor, GError **error)
{
    Batch *batch = &supervisor->batch;
    for (bool found = false; !g_atomic_int_get(&batch->reads_no_more); look(supervisor)) {
        if (!arrivals_take(batch->arrivals, &found, error))
            return false;
        if (found)
            return true;
        g_usleep(WATCH_MICROSECONDS);
    }
    return false;
}

/* The tables grow with every round, since a watch has no end. */
static void keep_watching(Supervisor *supervisor)
{
    Batch *batch = &supervisor->batch;
    GError *error = NULL;
    while (count_ended(supervisor->summary) == batch->items->count &&
           (!batch->tables || tables_commit(batch->tables, &error)) && await_arrivals(supervisor, &error) &&
           batch_check_destinations(batch, &error)) {
        batch->counts.total = batch->items->count;
        team_add_items(batch->team, (Span){batch->items->first, batch->items->count});
        run_round(supervisor);
    }
    batch_stop(batch, error);
}

/* Frames from a pipe and from a stack must be as many. */
static bool check_pipe_length(Batch *batch, GError **error)
{
    const char *stack = batch->inputs->first_stack;
    if (!batch->pipes_in || !stack)
        return true;
    if (batch->pipe_length >= 0)
        return fail(error, ERROR_DATA, "the pipe ended after %" PRId64 " frames, but %s has %" PRId64,
                    batch->pipe_length, stack, batch->items->count);
    if (!g_atomic_int_get(&batch->reads_no_more) && pipes_have_more(batch->pipes_in, error))
        return fail(error, ERROR_DATA, "the pipe has more frames than the %" PRId64 " of %s",
                    batch->items->count, stack);
    return !*error;
}

static void run_items(Supervisor *supervisor, const Terms *terms)
{
    Batch *batch = &supervisor->batch;
    bool leads = team_ranks(batch->team)->seat.rank == 0;
    batch->counts.total = terms->items.hi - terms->items.lo;
    batch->counts.open_ended |= batch->counts.total == ENDLESS;
    batch->counts.resumable = batch->journal && !batch->items->has_carries;
    batch->outputs->token = terms->token;
    batch->is_finished = terms->is_finished;
    turns_start(&batch->turns, terms->items.lo);
    /* The other ranks must see what the leader has just written in the journal. */
    GError *error = NULL;
    if ((!leads && batch->resumes && !journal_load(batch->journal, &error)) ||
        (!batch->options->dry_run && !batch->is_finished && !stacks_open(batch->outputs, &error)))
        batch_stop(batch, g_steal_pointer(&error));

    batch->committer = committer_new(batch);
    supervisor->threads = g_new0(WorkerThread, (size_t)batch->counts.threads);
    run_round(supervisor);
    if (batch->arrivals)
        keep_watching(supervisor);
    committer_stop(batch->committer);
    for (int i = 0; i < batch->counts.threads; i++)
        g_clear_pointer(&supervisor->threads[i].worker, worker_free);
    if (!check_pipe_length(batch, &error))
        batch_stop(batch, error);

    size_t times = (size_t)MIN(batch->time_count, TIMES_KEPT);
    qsort(batch->times, times, sizeof *batch->times, compare_doubles);
    batch->counts.stats.execute_ms = batch->times[times / 2];
    batch->counts.stats.fastest_ms = batch->times[0];
}

static bool commit_stacks(Batch *batch, int64_t count, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new(), files = pending_new();
    FOR_EACH (const Sink, sink, batch->outputs->stacks)
        g_ptr_array_add(paths, (char *)sink->path);
    G_GNUC_UNUSED g_autoptr(GPtrArray) reserved = pending_reserve(paths);
    if (!stacks_finish(batch->outputs, count, files, error))
        return false;
    g_autoptr(Unsynced) unsynced = unsynced_new();
    pending_list_unsynced(files, unsynced);
    if (!unsynced_sync(unsynced, error) || !pending_commit(files, error))
        return false;
    stacks_close(batch->outputs);
    FOR_EACH (const PendingFile, file, files)
        committer_note_file(batch->committer, file);
    g_autoptr(GString) lines = g_string_new(NULL);
    stacks_print_receipts(lines, batch->outputs, files);
    return !batch->journal || journal_append(batch->journal, lines, error);
}

static bool gather(Supervisor *supervisor, GError **error)
{
    Batch *batch = &supervisor->batch;
    cldag_batch_summary *summary = supervisor->summary;
    for (look(supervisor); team_is_working(batch->team); look(supervisor))
        g_usleep(POLL_MICROSECONDS);
    int64_t count = batch->pipe_length >= 0 ? batch->pipe_length : batch->counts.total;
    summary->stopped = batch->arrivals || count_ended(summary) < count;
    *error = g_steal_pointer(&batch->error);
    if (*error || !team_check(batch->team, error))
        return false;
    if (summary->stopped || batch->options->dry_run)
        return true;
    /* A table of nothing but failures must not replace a good one. */
    if (batch->tables && (summary->failed == 0 || summary->failed < count) &&
        !tables_commit(batch->tables, error))
        return false;
    if (batch->is_finished || batch->outputs->stacks->len == 0)
        return true;
    const Sink *stack = batch->outputs->stacks->pdata[0];
    if (summary->failed > 0)
        return fail(error, ERROR_DATA, "%s was not written, because it would have holes%s", stack->path,
                    summary->resumable ? "\nmend what failed, and run the same command with --resume" : "");
    return commit_stacks(batch, count, error);
}

/* Waits for the disk if that costs little, or if much is at stake: a batch that must be resumed is often
 * resumed on another machine, and the leader may be about to replace an older stack. */
static bool settle(Supervisor *supervisor, bool is_unfinished, GError **error)
{
    Batch *batch = &supervisor->batch;
    bool must =
        is_unfinished || (team_ranks(batch->team)->seat.rank > 0 && stacks_replace_files(batch->outputs));
    return batch->options->dry_run ||
           !(must || committer_is_cheap_to_confirm(batch->committer, seconds_so_far(supervisor))) ||
           committer_confirm(batch->committer, *error ? NULL : error);
}

/* Ranks that see other items must not share a batch. */
static uint64_t identify(const Batch *batch, const Terms *terms)
{
    g_autoptr(Digest) digest = digest_new();
    g_autofree char *last = items_name(batch->items, batch->items->count - 1);
    digest_add_text(digest, last);
    digest_add_number(digest, (uint64_t)terms->items.lo);
    digest_add_number(digest, (uint64_t)terms->items.hi);
    FOR_EACH (const Column, column, batch->items->columns) {
        digest_add_text(digest, column->name);
        digest_add_text(digest, column->text);
    }
    return digest_value(digest);
}

/* The set-up needs an item, but most mistakes can be found before one has come. False without an error if the
 * batch was stopped first. */
static bool await_first_arrivals(Supervisor *supervisor, const Document *document, GError **error)
{
    Batch *batch = &supervisor->batch;
    if (batch->options->dry_run || team_ranks(batch->team)->seat.size > 1)
        return fail(error, ERROR_USAGE, "--watch cannot be used %s",
                    batch->options->dry_run ? "in a dry run" : "on several ranks");
    if (!batch_find_items(batch, document, error))
        return false;
    Graph *graph = graph_expand(document, batch->inputs->bindings, EXPAND_CHECK, error);
    if (!graph)
        return false;
    arena_free(graph->arena);
    batch->arrivals = arrivals_new(batch->items);
    bool found;
    do
        found = await_arrivals(supervisor, error);
    while (found && batch_drop_unreadable_items(batch));
    supervisor->summary->stopped = !found && !*error;
    return found;
}

static bool run(Supervisor *supervisor, const Document *document, GError **error)
{
    Batch *batch = &supervisor->batch;
    const Ranks *ranks = team_ranks(batch->team);
    bool leads = ranks->seat.rank == 0;
    *supervisor->summary = batch->counts =
        (cldag_batch_summary){.reports = leads,
                              .ranks = ranks->seat.size,
                              .open_ended = batch->options->watch,
                              .unshared_ranks = batch->options->shards > 1 ? 0 : ranks->unshared};
    if (batch->options->watch && !await_first_arrivals(supervisor, document, error))
        return !*error;
    int64_t start = g_get_monotonic_time();
    Terms terms = {0};
    uint64_t identity = batch_set_up(batch, document, &terms, error) ? identify(batch, &terms) : 0;
    double prepare_ms = (double)(g_get_monotonic_time() - start) / 1e3;
    if (!team_start(batch->team, identity, &terms, error))
        return !leads;

    run_items(supervisor, &terms);
    batch->counts.stats.prepare_ms = prepare_ms;
    if (leads) {
        bool is_whole = gather(supervisor, error) && !supervisor->summary->stopped;
        return settle(supervisor, !is_whole, error) && !*error;
    }
    *error = g_steal_pointer(&batch->error);
    settle(supervisor, batch->counts.failed > 0 || g_atomic_int_get(&batch->stopped), error);
    /* Other machines see what a file holds once it is closed. */
    stacks_close(batch->outputs);
    if (batch->journal)
        journal_finish(batch->journal);
    team_leave(batch->team, &batch->counts, error);
    return true;
}

static void clear_batch(Batch *batch)
{
    g_clear_pointer(&batch->committer, committer_free);
    g_clear_pointer(&batch->pipes_in, pipes_free);
    g_clear_pointer(&batch->pipes_out, pipes_free);
    g_clear_pointer(&batch->tables, tables_free);
    g_clear_pointer(&batch->carries, carries_free);
    g_clear_pointer(&batch->arrivals, arrivals_free);
    g_clear_pointer(&batch->sources, g_ptr_array_unref);
    outputs_free(batch->outputs);
    g_ptr_array_unref(batch->devices);
    g_array_unref(batch->suspects);
    journal_free(batch->journal);
    inputs_free(batch->inputs);
    items_free(batch->items);
    team_free(batch->team);
    turns_clear(&batch->turns);
    g_cond_clear(&batch->idle);
    g_mutex_clear(&batch->lock);
}

bool cldag_batch_run(const cldag_graph *graph, const cldag_batch_options *options,
                     cldag_batch_summary *summary, cldag_error **error)
{
    GError *cause = NULL;
    *summary = (cldag_batch_summary){.reports = true};
    int64_t now = g_get_monotonic_time();
    g_autofree Supervisor *supervisor = g_new(Supervisor, 1);
    *supervisor = (Supervisor){.start = now, .shown = now, .summary = summary};
    Batch *batch = &supervisor->batch;
    batch->options = options ? options : &(const cldag_batch_options){0};
    batch->timeline = batch->options->profile ? batch->options->profile->timeline : NULL;
    batch->devices = g_ptr_array_new_with_free_func((GDestroyNotify)variants_free);
    batch->suspects = g_array_new(FALSE, FALSE, sizeof(Suspect));
    batch->pipe_length = -1;
    turns_init(&batch->turns);
    g_mutex_init(&batch->lock);
    g_cond_init(&batch->idle);

    batch->team = team_join(batch->options, &cause);
    bool done = batch->team && run(supervisor, graph->document, &cause);
    summary->seconds = seconds_so_far(supervisor);
    g_free(supervisor->threads);
    clear_batch(batch);
    return done || api_fail(cause, error);
}
