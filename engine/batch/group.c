/* A worker's group of items, from its slices through the device to its files. */
#include "batch/resume.h"
#include "batch/worker.h"
#include "io/file.h"
#include "io/print.h"

#include <string.h>

#define SYNC_NANOSECONDS INT64_C(30000000000)

void worker_end_stage(Worker *worker, const char *stage, double *seconds, size_t bytes, int64_t item)
{
    Interval interval = {worker->clock, timeline_now(), item, worker->number};
    *seconds += (double)(interval.end - interval.start) / 1e9;
    worker->clock = interval.end;
    if (worker->batch->timeline && stage)
        timeline_add_stage(worker->batch->timeline, stage, bytes, interval);
}

void worker_tell(const Worker *worker, cldag_batch_event event, int64_t index, const char *text)
{
    Batch *batch = worker->batch;
    g_autofree char *name = items_name(batch->items, index);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    if (batch->options->on_item)
        batch->options->on_item(event, name, text, batch->options->data);
}

void worker_conclude(Worker *worker, Member *member, const GError *cause)
{
    Batch *batch = worker->batch;
    member->failed = cause != NULL;
    member->receipt.state = cause ? STATE_FAILED : STATE_DONE;
    if (batch->journal && !batch->options->dry_run)
        receipt_print(worker->receipts, &member->receipt);
    *(cause ? &worker->counts.failed : &worker->counts.done) += 1;
    if (batch->timeline) {
        g_autofree char *name = items_name(batch->items, member->index);
        timeline_add_item(batch->timeline, member->index, name, cause ? cause->message : NULL);
    }
    if (cause && g_str_has_suffix(cause->message, DISK_FULL_ADVICE))
        batch_stop(batch, g_error_copy(cause));
    else if (cause)
        worker_tell(worker, CLDAG_ITEM_FAILED, member->index, cause->message);
}

void worker_publish(Worker *worker)
{
    Batch *batch = worker->batch;
    GError *error = NULL;
    bool recorded = worker->receipts->len == 0 || journal_append(batch->journal, worker->receipts, &error);
    g_string_truncate(worker->receipts, 0);
    /* One thread waits for the disk now and then, so that a power cut costs only the latest slices. */
    if (recorded && worker->number == 1 && worker->clock - worker->synced > SYNC_NANOSECONDS) {
        recorded = stacks_confirm(batch->outputs, batch->journal, true, &error);
        worker->synced = worker->clock = timeline_now();
    }
    if (!recorded)
        batch_stop(batch, error);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    counts_add(&batch->counts, &worker->counts);
    worker->counts = (cldag_batch_summary){0};
}

typedef bool SpanStep(Worker *worker, Span span, int64_t limit, GError **error);

/* Takes a step for neighbouring items at once. If that fails, each tries alone, so that only the culprit
 * fails. */
static void step_by_spans(Worker *worker, SpanStep *step)
{
    Member *members = worker->group;
    for (int first = 0, end; first < worker->members; first = end) {
        for (end = first + 1; end < worker->members; end++)
            if (members[end].failed != members[first].failed ||
                members[end].index != members[end - 1].index + 1)
                break;
        if (members[first].failed ||
            step(worker, (Span){members[first].index, members[end - 1].index + 1}, worker->limit, NULL))
            continue;
        for (Member *member = members + first; member < members + end; member++) {
            g_autoptr(GError) error = NULL;
            if (!step(worker, (Span){member->index, member->index + 1}, 0, &error))
                worker_conclude(worker, member, error);
        }
    }
}

static bool read_slices(Worker *worker, Span span, int64_t limit, GError **error)
{
    const Variant *variant = worker->lane.variant;
    size_t bytes = 0;
    for (const Socket *socket = variant->sockets; socket < variant->sockets + variant->socket_count;
         socket++) {
        if (!socket->feed || socket->feed->kind != FEED_SLICED)
            continue;
        if (!cursor_read_slices(worker->cursor, socket->feed, span, limit,
                                lane_data(&worker->lane, socket, span.lo), error))
            return false;
        bytes += socket->bytes * (size_t)(span.hi - span.lo);
    }
    worker->counts.bytes_read += bytes;
    worker_end_stage(worker, "read", &worker->counts.read_seconds, bytes, span.lo);
    return true;
}

static bool write_slices(Worker *worker, Span span, int64_t limit G_GNUC_UNUSED, GError **error)
{
    const Outputs *outputs = worker->batch->outputs;
    FOR_EACH (const Sink, sink, outputs->sinks) {
        if (sink->kind != SINK_STACK)
            continue;
        if (!sink->stack)
            return fail(error, ERROR_DATA, "an input changed while the batch was running\nrun it again");
        const Socket *socket = variant_output(worker->lane.variant, sink->name);
        if (!stack_write(sink->stack, (Span){span.lo - outputs->part.lo, span.hi - outputs->part.lo},
                         lane_data(&worker->lane, socket, span.lo), error))
            return false;
        worker->counts.bytes_written += socket->bytes * (size_t)(span.hi - span.lo);
    }
    return true;
}

static Array output_array(const Worker *worker, const char *name, int64_t index)
{
    const Socket *socket = variant_output(worker->lane.variant, name);
    return (Array){socket->buffer->type, socket->shape, lane_data(&worker->lane, socket, index)};
}

static void show_outputs(const Worker *worker, int64_t index)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    FOR_EACH (const Buffer, output, worker->lane.variant->graph->outputs) {
        Array array = output_array(worker, output->name, index);
        g_autofree char *text = array_text(&array);
        g_string_append_printf(shown, "%s%s =%c%s", output_at ? ", " : "", output->name,
                               strchr(text, '\n') ? '\n' : ' ', text);
    }
    worker_tell(worker, CLDAG_ITEM_RESULT, index, shown->str);
}

static void write_item(Worker *worker, Member *member)
{
    const Outputs *outputs = worker->batch->outputs;
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) cells = g_string_new(NULL);
    FOR_EACH (const Sink, sink, outputs->sinks) {
        Array array = output_array(worker, sink->name, member->index);
        g_autofree char *path =
            sink->kind == SINK_FILE ? items_text(outputs->items, sink->column, member->index) : NULL;
        if (sink->kind == SINK_TABLE)
            tables_add_cells(cells, sink, &array);
        else if (path && !error && array_write(&array, path, &error))
            worker->counts.bytes_written += array_bytes(&array);
    }
    if (outputs->sinks->len == 0)
        show_outputs(worker, member->index);
    outputs_stamp(outputs, member->index, &member->receipt.outputs);
    member->receipt.cells = cells->len ? cells->str : NULL;
    worker_conclude(worker, member, error);
}

/* A user's kernel can take the process down. The journal then shows which items were on the device. */
static bool announce(Worker *worker, GError **error)
{
    const Batch *batch = worker->batch;
    if (!batch->journal || worker->lane.variant->graph->entries->len == 0)
        return true;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (Member *member = worker->group; member < worker->group + worker->members; member++) {
        Receipt started = member->receipt;
        started.state = STATE_STARTED;
        started.outputs = resume_attempts(batch, &started) + 1;
        receipt_print(lines, &started);
    }
    return journal_append(batch->journal, lines, error);
}

static bool compute(Worker *worker, int64_t first, GError **error)
{
    Batch *batch = worker->batch;
    cldag_stats stats;
    bool done = lane_connect(&worker->lane, error) && announce(worker, error) &&
                lane_execute(&worker->lane, first, batch->options->measure, &stats, error);
    worker_end_stage(worker, NULL, &worker->counts.compute_seconds, 0, first);
    if (!done)
        return false;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    batch->times[batch->time_count++ % TIMES_KEPT] = stats.execute_ms;
    if (stats.device_bytes >= batch->counts.stats.device_bytes)
        batch->counts.stats = stats;
    return true;
}

void worker_run_group(Worker *worker)
{
    if (worker->members == 0)
        return;
    int64_t first = worker->group[0].index;
    if (worker->batch->inputs->first_stack)
        step_by_spans(worker, read_slices);
    bool any_left = false;
    for (Member *member = worker->group; member < worker->group + worker->members; member++)
        any_left |= !member->failed;
    g_autoptr(GError) error = NULL;
    uint64_t written = worker->counts.bytes_written;
    if (any_left && compute(worker, first, &error) && worker->batch->outputs->has_stacks)
        step_by_spans(worker, write_slices);
    for (Member *member = worker->group; member < worker->group + worker->members; member++) {
        if (!member->failed && error)
            worker_conclude(worker, member, error);
        else if (!member->failed)
            write_item(worker, member);
    }
    worker_end_stage(worker, "write", &worker->counts.write_seconds, worker->counts.bytes_written - written,
                     first);
    worker->members = 0;
    worker_publish(worker);
}
