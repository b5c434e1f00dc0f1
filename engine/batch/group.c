/* A worker's group of items, from its slices through the device to its files. */
#include "batch/oversized.h"
#include "batch/resume.h"
#include "batch/worker.h"
#include "io/place.h"
#include "io/print.h"

#include <string.h>

void worker_end_stage(Worker *worker, const char *stage, double *seconds, size_t bytes, int64_t item)
{
    Interval interval = {worker->clock, timeline_now(), item, worker->number};
    *seconds += (double)(interval.end - interval.start) / 1e9;
    worker->clock = interval.end;
    if (worker->batch->timeline && stage)
        timeline_add_stage(worker->batch->timeline, stage, bytes, interval);
}

void worker_fail(Worker *worker, Member *member, const GError *cause)
{
    member->is_out = true;
    tally_conclude(&worker->tally, member->index, member->receipt, cause);
}

typedef bool SpanStep(Worker *worker, Span span, int64_t limit, GError **error);

/* Takes a step for neighbouring items at once. If that fails, each tries alone, so that only the culprit
 * fails. */
static void step_by_spans(Worker *worker, SpanStep *step)
{
    Member *members = worker->group;
    for (int first = 0, end; first < worker->members; first = end) {
        for (end = first + 1; end < worker->members; end++)
            if (members[end].is_out != members[first].is_out ||
                members[end].index != members[end - 1].index + 1)
                break;
        if (members[first].is_out ||
            step(worker, (Span){members[first].index, members[end - 1].index + 1}, worker->limit, NULL))
            continue;
        for (Member *member = members + first; member < members + end; member++) {
            g_autoptr(GError) error = NULL;
            if (!step(worker, (Span){member->index, member->index + 1}, 0, &error))
                worker_fail(worker, member, error);
        }
    }
}

static bool read_slices(Worker *worker, Span span, int64_t limit, GError **error)
{
    const Variant *variant = worker->lane.variant;
    size_t bytes = 0;
    FOR_EACH (const Socket, socket, variant->sockets) {
        if (!socket->feed || socket->feed->kind != FEED_SLICED || !lane_holds(&worker->lane, socket))
            continue;
        if (!cursor_read_slices(worker->cursor, socket->feed, span, limit,
                                lane_data(&worker->lane, socket, span.lo), error))
            return false;
        bytes += socket->bytes * (size_t)(span.hi - span.lo);
    }
    worker->tally.counts.bytes_read += bytes;
    worker_end_stage(worker, "read", &worker->tally.counts.read_seconds, bytes, span.lo);
    return true;
}

static bool write_slices(Worker *worker, Span span, int64_t limit G_GNUC_UNUSED, GError **error)
{
    const Outputs *outputs = worker->batch->outputs;
    FOR_EACH (const Sink, sink, outputs->stacks) {
        const Socket *socket = variant_output(worker->lane.variant, sink->name);
        if (lane_holds(&worker->lane, socket) &&
            !stack_put(outputs, sink, span, lane_data(&worker->lane, socket, span.lo), error))
            return false;
        size_t bytes = socket->bytes * (size_t)(span.hi - span.lo);
        committer_note_slices(worker->batch->committer, bytes);
        worker->tally.counts.bytes_written += bytes;
    }
    return true;
}

/* Drops the members at and after the end of a chain, and returns the others. They are neighbours. */
static Span cut_at_end(Worker *worker)
{
    int64_t first = worker->group[0].index, end = turns_end(&worker->batch->turns);
    for (Member *member = worker->group; member < worker->group + worker->members; member++)
        member->is_out |= member->index >= end;
    return (Span){first, CLAMP(end, first, first + worker->members)};
}

static void write_frames(Worker *worker)
{
    Batch *batch = worker->batch;
    bool has_turn = turns_await(&batch->turns, TURN_TO_WRITE, worker->group[0].index);
    Span items = cut_at_end(worker);
    if (!has_turn)
        return;
    int pipe = 0;
    FOR_EACH (const Sink, sink, batch->outputs->sinks) {
        if (sink->kind != SINK_PIPE)
            continue;
        Array array = lane_output(&worker->lane, sink->name, items.lo);
        size_t count = (size_t)(items.hi - items.lo);
        pipes_place(batch->pipes_out, pipe++, array.type, array.data,
                    count * (size_t)shape_count(&array.shape));
        worker->tally.counts.bytes_written += count * array_bytes(&array);
    }
    GError *error = NULL;
    if (pipes_move(batch->pipes_out, &error)) {
        turns_pass(&batch->turns, TURN_TO_WRITE, items.hi);
        return;
    }
    batch_end_at(batch, items.lo);
    batch_stop(batch, error);
    cut_at_end(worker);
}

static void show_outputs(const Worker *worker, int64_t index)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    FOR_EACH (const Buffer, output, worker->lane.variant->graph->outputs) {
        Array array = lane_output(&worker->lane, output->name, index);
        g_autofree char *text = array_text(&array);
        g_string_append_printf(shown, "%s%s =%c%s", output_at ? ", " : "", output->name,
                               strchr(text, '\n') ? '\n' : ' ', text);
    }
    batch_tell(worker->batch, CLDAG_ITEM_RESULT, index, shown->str);
}

static bool draft_file(Worker *worker, const Sink *sink, const Array *array, ItemResult *result,
                       GError **error)
{
    g_autofree char *path = items_text(worker->batch->items, sink->column, result->index);
    ArrayWriter *writer = array_draft(array, path, error);
    if (!writer)
        return false;
    PendingFile *file = pending_add(result->files, writer, path, array_bytes(array));
    if (sink_shares_file(sink, path)) {
        status_of_contents(array, &file->status);
        file->has_status = true;
    }
    worker->tally.counts.bytes_written += array_bytes(array);
    return true;
}

static void add_written_file(Worker *worker, const Sink *sink, ItemResult *result)
{
    g_autofree char *path = items_text(worker->batch->items, sink->column, result->index);
    PendingFile *file =
        pending_add(result->files, NULL, path, variant_output(worker->lane.variant, sink->name)->bytes);
    file->has_status = sink_shares_file(sink, path) && status_of_stored_contents(path, &file->status);
    worker->tally.counts.bytes_written += file->bytes;
}

static void reserve_files(const Worker *worker, Member *member)
{
    const Outputs *outputs = worker->batch->outputs;
    if (member->reserved || !outputs->has_files)
        return;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const Sink, sink, outputs->sinks) {
        g_autofree char *path =
            sink->kind == SINK_FILE ? items_text(outputs->items, sink->column, member->index) : NULL;
        if (path &&
            (worker->lane.variant->is_oversized || (path_is_part(path) && !sink_shares_file(sink, path))))
            g_ptr_array_add(paths, g_steal_pointer(&path));
    }
    member->reserved = pending_reserve(paths);
}

static bool write_item(Worker *worker, Member *member, GError **error)
{
    const Outputs *outputs = worker->batch->outputs;
    g_autoptr(ItemResult) result = item_result_new(member->index, member->receipt);
    reserve_files(worker, member);
    result->reserved = g_steal_pointer(&member->reserved);
    FOR_EACH (const Sink, sink, outputs->sinks) {
        if (sink->kind == SINK_STACK || sink->kind == SINK_PIPE)
            continue;
        if (sink->kind == SINK_FILE && worker->lane.variant->is_oversized) {
            add_written_file(worker, sink, result);
            continue;
        }
        Array array = lane_output(&worker->lane, sink->name, member->index);
        array.calibration = member->calibrations ? &member->calibrations[sink_at] : NULL;
        if (sink->kind == SINK_TABLE)
            tables_append_cells(result->cells, sink, &array);
        else if (!draft_file(worker, sink, &array, result, error))
            return false;
    }
    if (outputs->sinks->len == 0)
        show_outputs(worker, member->index);
    committer_take(worker->batch->committer, g_steal_pointer(&result), &worker->tally);
    return true;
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

static void charge_execution(Worker *worker, int64_t first)
{
    cldag_batch_summary *counts = &worker->tally.counts;
    double seconds = 0;
    worker_end_stage(worker, NULL, &seconds, 0, first);
    double compiling = worker->executions == 0 ? MIN(seconds, worker->lane.variant->late_compiling)
                       : worker->executions == 1
                           ? MAX(worker->first_seconds - seconds, 0) - worker->first_compiling
                           : 0;
    counts->compute_seconds += seconds - compiling;
    counts->compile_seconds += compiling;
    worker->first_seconds = seconds;
    worker->first_compiling = compiling;
    worker->executions = MIN(worker->executions + 1, 2);
}

static bool execute(Worker *worker, int64_t first, cldag_stats *stats, GError **error)
{
    Batch *batch = worker->batch;
    Lane *lane = &worker->lane;
    if (lane->variant->is_oversized) {
        reserve_files(worker, worker->group);
        return announce(worker, error) && oversized_run(lane, first, batch->options, error);
    }
    bool done = lane_connect(lane, error) && announce(worker, error) &&
                (!batch->carries || carries_bind(batch->carries, lane, error)) &&
                lane_execute(lane, first, batch->options->measure, stats, error) &&
                (!batch->carries || carries_advance(batch->carries, lane, error));
    lane_share(lane);
    return done;
}

static bool compute(Worker *worker, int64_t first, GError **error)
{
    Batch *batch = worker->batch;
    cldag_stats stats = {0};
    bool done = execute(worker, first, &stats, error);
    charge_execution(worker, first);
    if (!done)
        return false;
    if (batch->carries)
        turns_pass(&batch->turns, TURN_TO_COMPUTE, first + 1);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    batch->times[batch->time_count++ % TIMES_KEPT] = stats.execute_ms;
    if (stats.device_bytes >= batch->counts.stats.device_bytes)
        batch->counts.stats = stats;
    return true;
}

static bool has_members_left(const Worker *worker)
{
    for (const Member *member = worker->group; member < worker->group + worker->members; member++)
        if (!member->is_out)
            return true;
    return false;
}

static void compute_group(Worker *worker)
{
    Batch *batch = worker->batch;
    int64_t first = worker->group[0].index;
    if (batch->carries && !turns_await(&batch->turns, TURN_TO_COMPUTE, first))
        cut_at_end(worker);
    if (batch->carries)
        worker_end_stage(worker, NULL, &worker->tally.counts.compute_seconds, 0, first);
    g_autoptr(GError) error = NULL;
    if (!has_members_left(worker) || compute(worker, first, &error))
        return;
    for (Member *member = worker->group; member < worker->group + worker->members; member++)
        if (!member->is_out)
            worker_fail(worker, member, error);
}

static void write_group(Worker *worker)
{
    Batch *batch = worker->batch;
    uint64_t before = worker->tally.counts.bytes_written;
    if (batch->pipes_out)
        write_frames(worker);
    if (batch->outputs->stacks->len > 0)
        step_by_spans(worker, write_slices);
    for (Member *member = worker->group; member < worker->group + worker->members; member++) {
        g_autoptr(GError) error = NULL;
        if (!member->is_out && !write_item(worker, member, &error))
            worker_fail(worker, member, error);
    }
    worker_end_stage(worker, "write", &worker->tally.counts.write_seconds,
                     worker->tally.counts.bytes_written - before, worker->group[0].index);
}

/* For the report's contact sheets: the items' own inputs, or their outputs. */
static void add_previews(const Worker *worker, bool of_inputs)
{
    const Batch *batch = worker->batch;
    const Lane *lane = &worker->lane;
    for (const Member *member = worker->group; member < worker->group + worker->members; member++) {
        if (!batch->timeline || member->is_out)
            continue;
        g_autofree char *name = items_name(batch->items, member->index);
        FOR_EACH (const Socket, socket, lane->variant->sockets) {
            const Buffer *buffer = socket->buffer;
            if (buffer->role != (of_inputs ? BUFFER_INPUT : BUFFER_OUTPUT) || !lane_holds(lane, socket))
                continue;
            Array array = of_inputs
                              ? (Array){buffer->type, socket->shape, lane_data(lane, socket, member->index)}
                              : lane_output(lane, buffer->name, member->index);
            timeline_add_array(batch->timeline, buffer, &array, member->index, name);
        }
    }
}

void worker_run_group(Worker *worker)
{
    if (worker->members == 0)
        return;
    if (worker->batch->inputs->first_stack)
        step_by_spans(worker, read_slices);
    add_previews(worker, true);
    compute_group(worker);
    add_previews(worker, false);
    write_group(worker);
    for (; worker->members > 0; worker->members--) {
        Calibration *calibrations = worker->group[worker->members - 1].calibrations;
        for (guint i = 0; calibrations && i < worker->batch->outputs->sinks->len; i++)
            calibration_release(&calibrations[i]);
        g_free(calibrations);
        g_clear_pointer(&worker->group[worker->members - 1].reserved, g_ptr_array_unref);
    }
    tally_publish(&worker->tally);
}
