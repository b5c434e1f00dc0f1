#include "batch/lane.h"
#include "batch/state.h"
#include "io/print.h"

#include <string.h>

#define SYNC_NANOSECONDS INT64_C(30000000000)

/* An item of the group that is being gathered. */
typedef struct {
    int64_t index;
    Receipt receipt;
    bool failed;
} Member;

struct Worker {
    Batch *batch;
    int number;
    Cursor *cursor;
    Lane lane;
    GArray *group;
    int64_t limit; /* the end of the items that it was given */

    int64_t clock; /* when the last stage ended */
    cldag_batch_summary counts;
    GString *receipts; /* lines that the journal has yet to get */
    int64_t synced;
};

#define FOR_EACH_MEMBER(member, worker)                                                                      \
    for (Member *member = (Member *)(void *)(worker)->group->data,                                           \
                *member##_end = member + (worker)->group->len;                                               \
         member < member##_end; member++)

Worker *worker_new(Batch *batch, Variants *variants, int number)
{
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){batch,
                       number,
                       cursor_new(batch->inputs),
                       {variants},
                       g_array_sized_new(FALSE, FALSE, sizeof(Member), 1),
                       .receipts = g_string_new(NULL),
                       .synced = timeline_now()};
    return worker;
}

/* Charges the time since the last stage to this one. */
static void end_stage(Worker *worker, const char *stage, double *seconds, size_t bytes, int64_t item)
{
    Interval interval = {worker->clock, timeline_now(), item, worker->number};
    *seconds += (double)(interval.end - interval.start) / 1e9;
    worker->clock = interval.end;
    if (worker->batch->timeline && stage)
        timeline_add_stage(worker->batch->timeline, stage, bytes, interval);
}

static void tell(const Worker *worker, cldag_batch_event event, int64_t index, const char *text)
{
    Batch *batch = worker->batch;
    g_autofree char *name = items_name(batch->items, index);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    if (batch->options->on_item)
        batch->options->on_item(event, name, text, batch->options->data);
}

/* Ends an item, as a failure if there is a cause. */
static void conclude(Worker *worker, Member *member, const GError *cause)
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
        tell(worker, CLDAG_ITEM_FAILED, member->index, cause->message);
}

/* Hands the receipts to the journal and the counts to the batch. */
static void publish(Worker *worker)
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

void worker_free(Worker *worker)
{

    lane_clear(&worker->lane);
    cursor_free(worker->cursor);
    g_array_unref(worker->group);
    g_string_free(worker->receipts, TRUE);
    g_free(worker);
}

typedef bool SpanStep(Worker *worker, Span span, int64_t limit, GError **error);

/* Takes a step for neighbouring items at once. If that fails, each tries alone, so that only the culprit
 * fails. */
static void step_by_spans(Worker *worker, SpanStep *step)
{
    Member *members = (Member *)(void *)worker->group->data;
    for (guint first = 0, end; first < worker->group->len; first = end) {
        for (end = first + 1; end < worker->group->len; end++)
            if (members[end].failed != members[first].failed ||
                members[end].index != members[end - 1].index + 1)
                break;
        if (members[first].failed ||
            step(worker, (Span){members[first].index, members[end - 1].index + 1}, worker->limit, NULL))
            continue;
        for (Member *member = members + first; member < members + end; member++) {
            g_autoptr(GError) error = NULL;
            if (!step(worker, (Span){member->index, member->index + 1}, 0, &error))
                conclude(worker, member, error);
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
    end_stage(worker, "read", &worker->counts.read_seconds, bytes, span.lo);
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
    tell(worker, CLDAG_ITEM_RESULT, index, shown->str);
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
    conclude(worker, member, error);
}

/* A user's kernel can take the process down. The journal then shows which items were on the device. */
static bool announce(const Worker *worker, GError **error)
{
    const Batch *batch = worker->batch;
    if (!batch->journal || worker->lane.variant->graph->entries->len == 0)
        return true;
    g_autoptr(GString) lines = g_string_new(NULL);
    FOR_EACH_MEMBER(member, worker)
    {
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
    end_stage(worker, NULL, &worker->counts.compute_seconds, 0, first);
    if (!done)
        return false;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&batch->lock);
    batch->times[batch->time_count++ % TIMES_KEPT] = stats.execute_ms;
    if (stats.device_bytes >= batch->counts.stats.device_bytes)
        batch->counts.stats = stats;
    return true;
}

static void run_group(Worker *worker)
{
    if (worker->group->len == 0)
        return;
    int64_t first = g_array_index(worker->group, Member, 0).index;
    if (worker->batch->inputs->first_stack)
        step_by_spans(worker, read_slices);
    bool any_left = false;
    FOR_EACH_MEMBER(member, worker)
    any_left |= !member->failed;
    g_autoptr(GError) error = NULL;
    uint64_t written = worker->counts.bytes_written;
    if (any_left && compute(worker, first, &error) && worker->batch->outputs->has_stacks)
        step_by_spans(worker, write_slices);
    FOR_EACH_MEMBER(member, worker)
    {
        if (!member->failed && error)
            conclude(worker, member, error);
        else if (!member->failed)
            write_item(worker, member);
    }
    end_stage(worker, "write", &worker->counts.write_seconds, worker->counts.bytes_written - written, first);
    g_array_set_size(worker->group, 0);
    publish(worker);
}

/* The group so far runs first if the item cannot join it. */
static bool open_item(Worker *worker, int64_t index, Receipt *receipt, GError **error)
{
    Lane *lane = &worker->lane;
    if (worker->group->len > 0 &&
        index / lane->variant->group != g_array_index(worker->group, Member, 0).index / lane->variant->group)
        run_group(worker);
    if (!cursor_open(worker->cursor, index, receipt, error))
        return false;
    if (!lane->variant || !g_str_equal(lane->variant->form, cursor_form(worker->cursor))) {
        run_group(worker);
        lane_switch(lane, NULL);
        lane_switch(lane, variants_get(lane->variants, worker->cursor, error));
        if (!lane->variant)
            return false;
        end_stage(worker, NULL, &worker->counts.plan_seconds, 0, index);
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
    end_stage(worker, "plan", &worker->counts.plan_seconds, 0, index);
    return made;
}

void worker_make_room(Worker *worker, int64_t index)
{
    if (worker_open(worker, index, NULL))
        make_room(worker, index, NULL);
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
        end_stage(worker, "read", &worker->counts.read_seconds, bytes, index);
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
    tell(worker, CLDAG_ITEM_WOULD_RUN, index, text->str);
    worker->counts.done++;
}

static void take_item(Worker *worker, int64_t index, bool is_second_turn)
{
    Batch *batch = worker->batch;
    Member member = {index, {batch->journal ? outputs_key(batch->outputs, index) : 0}};
    g_autoptr(GError) error = NULL;
    if (!open_item(worker, index, &member.receipt, &error) ||
        (!batch->inputs->uniform && !outputs_check(batch->outputs, worker->lane.variant, index, &error))) {
        conclude(worker, &member, error);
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
        g_array_append_val(worker->group, member);
    } else {
        conclude(worker, &member, error);
    }
}

void worker_run(Worker *worker, Span items, bool is_second_turn)
{
    worker->limit = items.hi;
    worker->clock = timeline_now();
    for (int64_t i = items.lo; i < items.hi && !g_atomic_int_get(&worker->batch->stopped); i++)
        take_item(worker, i, is_second_turn);
    run_group(worker);
    publish(worker);
}
