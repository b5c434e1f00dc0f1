#include "batch/worker.h"

#include "batch/resume.h"

Worker *worker_new(Batch *batch, Variants *variants, int number)
{
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){
        batch, number, cursor_new(batch->inputs), {variants, batch->outputs}, .tally = tally_new(batch)};
    return worker;
}

void worker_free(Worker *worker)
{
    lane_clear(&worker->lane);
    cursor_free(worker->cursor);
    tally_clear(&worker->tally);
    g_free(worker);
}

/* The group so far runs first if the item cannot join it. */
static bool open_item(Worker *worker, int64_t index, Receipt *receipt, GError **error)
{
    Lane *lane = &worker->lane;
    if (worker->members > 0 && index / lane->variant->group != worker->group[0].index / lane->variant->group)
        worker_run_group(worker);
    if (!cursor_open(worker->cursor, index, receipt, error))
        return false;
    if (!lane->variant || !g_str_equal(lane->variant->form, cursor_form(worker->cursor))) {
        worker_run_group(worker);
        lane_switch(lane, NULL);
        lane_switch(lane, variants_get(lane->variants, worker->cursor, error));
        if (!lane->variant)
            return false;
        worker->executions = 0;
        worker_end_stage(worker, NULL, &worker->tally.counts.plan_seconds, 0, index);
    }
    receipt->graph = lane->variant->digest;
    return true;
}

Variant *worker_open(Worker *worker, int64_t index, GError **error)
{
    worker->clock = timeline_now();
    return open_item(worker, index, &(Receipt){0}, error) ? worker->lane.variant : NULL;
}

bool worker_can_skip(Worker *worker, int64_t index)
{
    Receipt receipt = {outputs_key(worker->batch->outputs, index)};
    return open_item(worker, index, &receipt, NULL) && !resume_reason(worker->batch, index, &receipt);
}

static bool make_room(Worker *worker, int64_t index, GError **error)
{
    Lane *lane = &worker->lane;
    if (lane->has_memory)
        return true;
    if (!variant_prepare(lane->variants, lane->variant, error))
        return false;
    double waited = 0;
    const char *stage = lane->variant->compiling > 0.5   ? "compile"
                        : lane->variant->computing > 0.5 ? NULL
                                                         : "plan";
    worker_end_stage(worker, stage, &waited, 0, index);
    variant_charge_wait(lane->variant, waited, &worker->tally.counts);
    bool made = lane_allocate(lane, error);
    worker_end_stage(worker, "plan", &worker->tally.counts.plan_seconds, 0, index);
    return made;
}

/* A pipe that fails has no more frames, so that ends the batch and not just the item. */
static bool read_frames(Worker *worker, int64_t index)
{
    Batch *batch = worker->batch;
    int pipe = 0;
    size_t bytes = 0;
    FOR_EACH (const Feed, feed, batch->inputs->feeds) {
        FOR_EACH (const Socket, socket, worker->lane.variant->sockets) {
            if (socket->feed != feed || feed->kind != FEED_PIPED)
                continue;
            pipes_place(batch->pipes_in, pipe++, socket->buffer->type,
                        lane_data(&worker->lane, socket, index), (size_t)shape_count(&socket->shape));
            bytes += socket->bytes;
        }
    }
    GError *error = NULL;
    if (!pipes_move(batch->pipes_in, &error)) {
        batch_end_at(batch, index);
        if (error)
            batch_stop(batch, error);
        return false;
    }
    worker->tally.counts.bytes_read += bytes;
    worker_end_stage(worker, "read", &worker->tally.counts.read_seconds, bytes, index);
    turns_pass(&batch->turns, TURN_TO_READ, index + 1);
    return true;
}

static bool read_files(Worker *worker, int64_t index, GError **error)
{
    Lane *lane = &worker->lane;
    size_t bytes = 0;
    FOR_EACH (const Socket, socket, lane->variant->sockets) {
        if (!socket->feed || socket->feed->kind != FEED_EACH)
            continue;
        if (lane_holds(lane, socket) &&
            !cursor_read(worker->cursor, socket->feed, socket->buffer, lane_data(lane, socket, index), error))
            return false;
        bytes += socket->bytes;
    }
    worker->tally.counts.bytes_read += bytes;
    if (bytes > 0)
        worker_end_stage(worker, "read", &worker->tally.counts.read_seconds, bytes, index);
    return true;
}

/* The item's files are closed by the time that its outputs are written. */
static Calibration *copy_calibrations(const Worker *worker)
{
    const Outputs *outputs = worker->batch->outputs;
    if (!outputs->has_files)
        return NULL;
    Calibration *calibrations = g_new(Calibration, outputs->sinks->len);
    FOR_EACH (const Sink, sink, outputs->sinks) {
        const Socket *socket = variant_output(worker->lane.variant, sink->name);
        calibrations[sink_at] = cursor_calibration(worker->cursor, socket->buffer, &socket->shape);
        calibration_keep(&calibrations[sink_at]);
    }
    return calibrations;
}

static bool join_group(Worker *worker, Member member, GError **error)
{
    if (!make_room(worker, member.index, error))
        return false;
    if (worker->batch->pipes_in && !read_frames(worker, member.index))
        return true;
    if (!read_files(worker, member.index, error))
        return false;
    member.calibrations = copy_calibrations(worker);
    worker->group[worker->members++] = member;
    return true;
}

static void tell_would_run(Worker *worker, int64_t index, const char *reason)
{
    const Outputs *outputs = worker->batch->outputs;
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH (const Sink, sink, outputs->sinks) {
        g_autofree char *path = items_text(outputs->items, sink->column, index);
        g_string_append_printf(text, "%s=%s ", sink->name, path);
    }
    g_string_append_printf(text, "(%s)", reason);
    batch_tell(worker->batch, CLDAG_ITEM_WOULD_RUN, index, text->str);
    worker->tally.counts.done++;
}

static bool take_item(Worker *worker, Member *member, bool is_second_turn, GError **error)
{
    Batch *batch = worker->batch;
    int64_t index = member->index;
    if (!open_item(worker, index, &member->receipt, error) ||
        (!batch->inputs->uniform && !outputs_check(batch->outputs, worker->lane.variant, index, error)))
        return false;
    const char *reason = resume_reason(batch, index, &member->receipt);
    Suspect suspect = {index, resume_attempts(batch, &member->receipt)};
    if (!reason) {
        tally_skip(&worker->tally, index, resume_cells(batch, &member->receipt));
    } else if (batch->options->dry_run) {
        tell_would_run(worker, index, reason);
    } else if (resume_forbids(batch, index, &member->receipt)) {
        return fail(error, ERROR_DATA, "%s while the batch was running\nrun it again", reason);
    } else if (suspect.attempts > 0 && !is_second_turn) {
        G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
        g_array_append_val(batch->suspects, suspect);
    } else {
        return join_group(worker, *member, error);
    }
    return true;
}

/* Waits for the item's turn, and for its frames to begin. The group so far does not wait with it. */
static bool await_frames(Worker *worker, int64_t index)
{
    Batch *batch = worker->batch;
    if (!turns_await(&batch->turns, TURN_TO_READ, index))
        return false;
    if (worker->members > 0 && !pipes_are_ready(batch->pipes_in))
        worker_run_group(worker);
    GError *error = NULL;
    bool has_more = pipes_have_more(batch->pipes_in, &error);
    worker_end_stage(worker, NULL, &worker->tally.counts.read_seconds, 0, index);
    if (error)
        batch_stop(batch, error);
    else if (!has_more && !g_atomic_int_get(&batch->reads_no_more))
        batch->pipe_length = index;
    return has_more;
}

void worker_run(Worker *worker, Span items, bool is_second_turn)
{
    Batch *batch = worker->batch;
    bool is_ordered = batch_is_ordered(batch);
    worker->limit = items.hi;
    worker->clock = timeline_now();
    int64_t index = items.lo;
    for (; index < items.hi && !g_atomic_int_get(&batch->stopped); index++) {
        if (is_ordered &&
            (index >= turns_end(&batch->turns) || (batch->pipes_in && !await_frames(worker, index))))
            break;
        Member member = {index, {batch->journal ? outputs_key(batch->outputs, index) : 0}};
        g_autoptr(GError) error = NULL;
        if (take_item(worker, &member, is_second_turn, &error))
            continue;
        worker_fail(worker, &member, error);
        /* Its frames are still in the pipe, and their size is not known. */
        if (batch->pipes_in && turns_next(&batch->turns, TURN_TO_READ) == index)
            batch_end_at(batch, index);
    }
    if (is_ordered && index < items.hi)
        batch_end_at(batch, index);
    worker_run_group(worker);
    tally_publish(&worker->tally);
}
