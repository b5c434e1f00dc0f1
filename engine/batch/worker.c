#include "batch/worker.h"

#include "batch/resume.h"

Worker *worker_new(Batch *batch, Variants *variants, int number)
{
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){batch,
                       number,
                       cursor_new(batch->inputs),
                       {variants},
                       .receipts = g_string_new(NULL),
                       .synced = timeline_now()};
    return worker;
}

void worker_free(Worker *worker)
{
    lane_clear(&worker->lane);
    cursor_free(worker->cursor);
    g_string_free(worker->receipts, TRUE);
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
        worker_end_stage(worker, NULL, &worker->counts.plan_seconds, 0, index);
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
    bool made = variant_prepare(lane->variants, lane->variant, error) && lane_allocate(lane, error);
    worker_end_stage(worker, "plan", &worker->counts.plan_seconds, 0, index);
    return made;
}

static bool read_item(Worker *worker, int64_t index, GError **error)
{
    Lane *lane = &worker->lane;
    const Variant *variant = lane->variant;
    if (!make_room(worker, index, error))
        return false;
    size_t bytes = 0;
    for (const Socket *socket = variant->sockets; socket < variant->sockets + variant->socket_count;
         socket++) {
        if (!socket->feed || socket->feed->kind != FEED_EACH)
            continue;
        if (!cursor_read(worker->cursor, socket->feed, socket->buffer, lane_data(lane, socket, index), error))
            return false;
        bytes += socket->bytes;
    }
    worker->counts.bytes_read += bytes;
    if (bytes > 0)
        worker_end_stage(worker, "read", &worker->counts.read_seconds, bytes, index);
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
    worker_tell(worker, CLDAG_ITEM_WOULD_RUN, index, text->str);
    worker->counts.done++;
}

static void take_item(Worker *worker, int64_t index, bool is_second_turn)
{
    Batch *batch = worker->batch;
    Member member = {index, {batch->journal ? outputs_key(batch->outputs, index) : 0}};
    g_autoptr(GError) error = NULL;
    if (!open_item(worker, index, &member.receipt, &error) ||
        (!batch->inputs->uniform && !outputs_check(batch->outputs, worker->lane.variant, index, &error))) {
        worker_conclude(worker, &member, error);
        return;
    }
    const char *reason = resume_reason(batch, index, &member.receipt);
    Suspect suspect = {index, resume_attempts(batch, &member.receipt)};
    if (!reason) {
        worker->counts.skipped++;
    } else if (batch->options->dry_run) {
        tell_would_run(worker, index, reason);
    } else if (suspect.attempts > 0 && !is_second_turn) {
        G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
        g_array_append_val(batch->suspects, suspect);
    } else if (read_item(worker, index, &error)) {
        worker->group[worker->members++] = member;
    } else {
        worker_conclude(worker, &member, error);
    }
}

void worker_run(Worker *worker, Span items, bool is_second_turn)
{
    worker->limit = items.hi;
    worker->clock = timeline_now();
    for (int64_t i = items.lo; i < items.hi && !g_atomic_int_get(&worker->batch->stopped); i++)
        take_item(worker, i, is_second_turn);
    worker_run_group(worker);
    worker_publish(worker);
}
