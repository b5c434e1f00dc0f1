#include "batch/resume.h"

#include "batch/worker.h"

static const Receipt *earlier(const Batch *batch, const Receipt *now)
{
    return batch->options->resume && batch->journal ? journal_find(batch->journal, now->key) : NULL;
}

const char *resume_reason(const Batch *batch, int64_t index, const Receipt *now)
{
    if (!batch->options->resume)
        return "no --resume";
    const Receipt *then = earlier(batch, now);
    if (!then)
        return "not run before";
    if (then->state != STATE_DONE)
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

uint64_t resume_attempts(const Batch *batch, const Receipt *now)
{
    const Receipt *then = earlier(batch, now);
    return then && then->state == STATE_STARTED ? then->outputs : 0;
}

static bool can_skip_all(Batch *batch)
{
    g_autoptr(Worker) worker = worker_new(batch, batch->devices->pdata[0], 0);
    for (int64_t i = batch->outputs->part.lo; i < batch->outputs->part.hi; i++)
        if (!worker_can_skip(worker, i))
            return false;
    return true;
}

bool resume_stacks(Batch *batch, bool *finished, GError **error)
{
    Outputs *outputs = batch->outputs;
    outputs->token = batch->options->resume ? stacks_find(outputs, batch->journal, finished) : 0;
    /* A finished file is never changed in place, so one item that must run again brings all the others with
     * it. */
    if (outputs->token && (!*finished || can_skip_all(batch)))
        return true;
    *finished = false;
    outputs->token = 0;
    return batch->options->dry_run || stacks_begin(outputs, batch->journal, error);
}
