#include "batch/oversized.h"

#include "batch/stacks.h"

#include <string.h>
#include <unistd.h>

static bool bind_text(cldag_job *job, const char *name, char *text, cldag_error **error)
{
    bool bound = !text || cldag_job_set(job, name, text, error);
    g_free(text);
    return bound;
}

static bool bind_lane(cldag_job *job, const Lane *lane, const Socket *socket, cldag_error **error)
{
    cldag_array array = {type_name(socket->buffer->type), socket->shape.rank,
                         .data = lane_data(lane, socket, 0)};
    memcpy(array.shape, socket->shape.dims, sizeof array.shape);
    return cldag_job_bind(job, socket->buffer->name, &array, error);
}

static bool is_output(const Variant *variant, const Socket *socket)
{
    return g_ptr_array_find(variant->graph->outputs, socket->buffer, NULL);
}

static char *output_path(const Outputs *outputs, const Sink *sink, int64_t index)
{
    return sink->kind == SINK_FILE ? items_text(outputs->items, sink->column, index)
                                   : stack_slice_path(outputs, sink, index);
}

static bool bind_item(cldag_job *job, const Lane *lane, int64_t index, cldag_error **error)
{
    const Inputs *inputs = lane->variants->inputs;
    FOR_EACH (const Column, column, inputs->items->values)
        if (!bind_text(job, column->name, items_text(inputs->items, column, index), error))
            return false;
    FOR_EACH (const Feed, feed, inputs->feeds)
        if (!bind_text(job, feed->column->name, inputs_path(inputs, feed, index), error))
            return false;
    FOR_EACH (const Sink, sink, lane->outputs->sinks)
        if (sink_takes_files(lane->outputs, sink) &&
            !bind_text(job, sink->name, output_path(lane->outputs, sink, index), error))
            return false;
    FOR_EACH (const Socket, socket, lane->variant->sockets)
        if (lane_holds(lane, socket) && (socket->feed || is_output(lane->variant, socket)) &&
            !bind_lane(job, lane, socket, error))
            return false;
    return true;
}

static bool count_rows(cldag_job *job, const Lane *lane, cldag_error **error)
{
    FOR_EACH (const Socket, socket, lane->variant->sockets) {
        cldag_array counted;
        if (!socket->rows || !lane_holds(lane, socket))
            continue;
        if (!cldag_job_output(job, socket->buffer->name, &counted, error))
            return false;
        *(int64_t *)lane_data(lane, socket->rows, 0) = counted.shape[0];
    }
    return true;
}

bool oversized_run(const Lane *lane, int64_t index, const cldag_batch_options *options, GError **error)
{
    Variants *variants = lane->variants;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&variants->engine_lock);
    if (!variants->engine)
        variants->engine = cldag_engine_new(&(cldag_engine_options){.context = variants->device->context,
                                                                    .device_id = variants->device->info->id});
    cldag_graph graph = {(Document *)variants->inputs->document};
    cldag_job *job = cldag_job_new(variants->engine, &graph,
                                   &(cldag_job_options){.reference = options->reference,
                                                        .memory = variants->memory,
                                                        .scratch = options->scratch});
    cldag_error *cause = NULL;
    bool done = (bind_item(job, lane, index, &cause) && cldag_job_run(job, &cause) &&
                 count_rows(job, lane, &cause)) ||
                fail(error, (ErrorCode)cause->kind, "%s", cause->message);
    cldag_error_free(cause);
    cldag_job_free(job);
    FOR_EACH (const Sink, sink, lane->outputs->stacks) {
        if (!sink_takes_files(lane->outputs, sink))
            continue;
        g_autofree char *path = output_path(lane->outputs, sink, index);
        done = done && stack_put_file(lane->outputs, sink, index, path, error);
        unlink(path);
    }
    return done;
}
