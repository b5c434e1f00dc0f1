#include "batch/resume.h"

#include "batch/worker.h"

#include <unistd.h>

static const Receipt *earlier(const Batch *batch, const Receipt *now)
{
    return batch->resumes ? journal_find(batch->journal, now->key) : NULL;
}

const char *resume_reason(const Batch *batch, int64_t index, const Receipt *now)
{
    if (!batch->options->resume)
        return "no --resume";
    if (!batch->resumes)
        return "the carries must be made again";
    const Receipt *then = earlier(batch, now);
    if (!then)
        return "not run before";
    if (then->state != STATE_DONE || (batch->outputs->has_tables && !then->cells))
        return then->state == STATE_FAILED ? "it failed" : "it was cut off";
    if (then->params != now->params)
        return "a param changed";
    if (then->inputs != now->inputs)
        return "an input changed";
    if (then->graph != now->graph)
        return "the graph or a kernel changed";
    uint64_t stamp = 0;
    if (!outputs_stamp(batch->outputs, index, &stamp))
        return "an output is missing";
    return stamp == then->outputs ? NULL : "an output changed";
}

const char *resume_cells(const Batch *batch, const Receipt *now)
{
    return earlier(batch, now)->cells;
}

bool resume_forbids(const Batch *batch, int64_t index, const Receipt *now)
{
    const Receipt *then = batch->outputs->stacks->len > 0 ? earlier(batch, now) : NULL;
    uint64_t stamp = 0;
    return batch->is_finished || (then && then->state == STATE_DONE &&
                                  outputs_stamp(batch->outputs, index, &stamp) && stamp == then->outputs);
}

uint64_t resume_attempts(const Batch *batch, const Receipt *now)
{
    const Receipt *then = earlier(batch, now);
    return then && then->state == STATE_STARTED ? then->outputs : 0;
}

/* The receipts of the items that can be skipped. With `needs_all`, it ends at the first that cannot. */
static GPtrArray *list_finished(Batch *batch, bool needs_all)
{
    GPtrArray *receipts = g_ptr_array_new();
    g_autoptr(Worker) worker = worker_new(batch, batch->devices->pdata[0], 0);
    for (int64_t i = batch->outputs->part.lo; i < batch->outputs->part.hi; i++) {
        const Receipt *then = journal_find(batch->journal, outputs_key(batch->outputs, i));
        if (then && then->state == STATE_DONE && worker_can_skip(worker, i))
            g_ptr_array_add(receipts, (void *)then);
        else if (needs_all)
            break;
    }
    return receipts;
}

/* A run vouches anew, under its own token, for the slices that it keeps. Every older receipt is then void, so
 * none can speak for a slice that this run overwrites. */
static bool begin_stacks(Batch *batch, GError **error)
{
    Outputs *outputs = batch->outputs;
    uint64_t old_token = outputs->token;
    g_autoptr(GPtrArray) kept = old_token ? list_finished(batch, false) : g_ptr_array_new();
    bool is_resumed = false;
    if (!stacks_begin(outputs, kept->len > 0 ? old_token : 0, &is_resumed, error))
        return false;
    g_autoptr(GString) lines = g_string_new(NULL);
    stacks_print_receipts(lines, outputs, NULL);
    for (guint i = 0; is_resumed && i < kept->len; i++) {
        Receipt receipt = *(const Receipt *)kept->pdata[i];
        receipt.outputs += outputs->token - old_token;
        receipt_print(lines, &receipt);
    }
    if (!journal_append(batch->journal, lines, error))
        return false;
    if (!is_resumed)
        return true;
    /* The earlier run may have left those slices, and the items' other files, in the cache. */
    if (outputs->has_files)
        sync();
    return stacks_sync(outputs, error) &&
           journal_confirm(batch->journal, journal_unconfirmed(batch->journal), error) &&
           journal_load(batch->journal, error);
}

bool resume_decide(Batch *batch, GError **error)
{
    Outputs *outputs = batch->outputs;
    bool has_stacks = outputs->stacks->len > 0, are_whole = !has_stacks;
    outputs->token = batch->resumes && has_stacks ? stacks_find(outputs, batch->journal, &are_whole) : 0;
    /* A finished file is never changed in place, and the state of a carry is not kept. So there, one item
     * that must run again brings all the others with it. */
    if (batch->resumes && (batch->items->has_carries || (has_stacks && are_whole))) {
        g_autoptr(GPtrArray) finished = are_whole ? list_finished(batch, true) : NULL;
        batch->is_finished = finished && finished->len == outputs->part.hi - outputs->part.lo;
        if (batch->is_finished)
            return true;
        outputs->token = 0;
        batch->resumes = !batch->items->has_carries;
    }
    return !has_stacks || batch->options->dry_run || begin_stacks(batch, error);
}
