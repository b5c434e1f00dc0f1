/* Running a job, and reaching its results. */
#include "base/order.h"
#include "io/print.h"
#include "io/write.h"
#include "job/job.h"
#include "job/layout.h"

#include <string.h>

static bool share_memory(const Link *a, const Link *b)
{
    if (a->given.memory || b->given.memory)
        return a->given.memory == b->given.memory;
    uintptr_t x = (uintptr_t)link_host(a), y = (uintptr_t)link_host(b);
    return x < y + buffer_bytes(b->buffer) && y < x + buffer_bytes(a->buffer);
}

static bool updates_in_place(const Link *input, const Link *output)
{
    return input->given_up && !output->input && input->given.data == output->given.data;
}

bool job_check_apart(const cldag_job *job, const Link *link, GError **error)
{
    if (!link_has_array(link))
        return true;
    FOR_EACH (const Link, other, job->links)
        if (other->attached && other != link && link_has_array(other) && !(link->input && other->input) &&
            share_memory(link, other) && !updates_in_place(link, other) && !updates_in_place(other, link))
            return fail(error, ERROR_USAGE,
                        "the arrays for '%s' and '%s' overlap\n  give each output memory of its own",
                        other->name, link->name);
    return true;
}

static bool attach(cldag_job *job, Link *link, GError **error)
{
    if (!job_check_apart(job, link, error))
        return false;
    if (link->given.memory)
        return instance_bind_device(job->instance, link->buffer, link->given.memory, error);
    if (!link->ragged) {
        instance_bind_host(job->instance, link->buffer, link_host(link));
        return true;
    }
    FOR_EACH (const Buffer, input, job->graph->inputs) {
        const Array *part = link_ragged_part(link, input->name);
        if (part)
            instance_bind_host(job->instance, input, part->data);
    }
    return true;
}

enum { POLL_MICROSECONDS = 50000 };

void cldag_job_cancel(cldag_job *job)
{
    atomic_store(&job->cancelled, true);
}

void cldag_job_set_poll(cldag_job *job, bool (*should_stop)(void *data), void *data)
{
    job->should_stop = should_stop;
    job->poll_data = data;
}

bool job_is_cancelled(void *data)
{
    cldag_job *job = data;
    if (job->should_stop && g_get_monotonic_time() >= job->next_poll) {
        if (job->should_stop(job->poll_data))
            cldag_job_cancel(job);
        job->next_poll = g_get_monotonic_time() + POLL_MICROSECONDS;
    }
    return atomic_load(&job->cancelled);
}

bool job_load(cldag_job *job, GError **error)
{
    atomic_store(&job->cancelled, false);
    if (job->should_stop)
        job->next_poll = g_get_monotonic_time() + POLL_MICROSECONDS;
    if (!job_prepare(job, error))
        return false;
    FOR_EACH (Link, link, job->links) {
        if (job->passes || !link->buffer || (link->attached && !link->conversion && !link->spent))
            continue;
        if ((link->conversion || link->spent) && job->pending && !instance_wait(job->instance, error))
            return false;
        int64_t start = job->timeline ? timeline_now() : 0;
        if (!link_load(link, error) || (!link->attached && !attach(job, link, error)))
            return false;
        link->attached = true;
        if (link->reader)
            job_record(job, "read", buffer_bytes(link->buffer), start);
        /* Now, since the run may work on it in place. */
        if (link->input)
            timeline_add_array(job->timeline, link->buffer,
                               &(Array){link->buffer->type, link->buffer->shape, link_host(link)}, NO_ITEM,
                               NULL);
    }
    FOR_EACH (Link, link, job->links)
        link->spent = link->overwritten;
    return true;
}

/* An output as the caller sees it: after a run, with only the rows that count. */
static Array result_of(const cldag_job *job, const Link *link)
{
    Array array = {link->buffer->type, link->buffer->shape, link_host(link)};
    guint index;
    if (link->buffer->rows && job->counted && g_ptr_array_find(job->graph->outputs, link->buffer, &index))
        array.shape.dims[0] = job->rows[index];
    return array;
}

static void add_previews(const cldag_job *job)
{
    FOR_EACH (const Link, link, job->links) {
        if (!link->buffer)
            continue;
        Array array = result_of(job, link);
        if (link->overwritten)
            continue;
        if (array.data)
            timeline_add_array(job->timeline, link->buffer, &array, NO_ITEM, NULL);
        else if (job->passes && (link->reader || !link->input))
            timeline_add_file(job->timeline, link->buffer, link->reader, link->path);
    }
}

static bool save_outputs(cldag_job *job, GError **error)
{
    g_autoptr(GPtrArray) writers = g_ptr_array_new_with_free_func((GDestroyNotify)array_writer_free);
    int64_t start = timeline_now();
    size_t bytes = 0;
    FOR_EACH (const Link, link, job->links) {
        if (link->input || !link->path || !link->own)
            continue;
        Array array = result_of(job, link);
        Calibration calibration = links_calibration(job->links, link->buffer);
        array.calibration = &calibration;
        ArrayWriter *writer = array_writer_holding(&array, link->path, error);
        if (!writer)
            return false;
        g_ptr_array_add(writers, writer);
        bytes += array_bytes(&array);
    }
    if (!array_writers_commit(writers, error))
        return false;
    if (writers->len > 0)
        job_record(job, "write", bytes, start);
    return true;
}

/* A run in tiles has saved its own. */
static bool write_outputs(cldag_job *job, GError **error)
{
    job->counted = true;
    if (!job->passes && cldag_job_leads(job) && !save_outputs(job, error))
        return false;
    if (job->timeline)
        add_previews(job);
    return true;
}

static bool begin_run(cldag_job *job, GError **error)
{
    if (!job_load(job, error))
        return false;
    if (job->instance)
        instance_set_item(job->instance, job->runs++);
    job->pending = job->counted = false;
    return true;
}

static bool finish(cldag_job *job, GError **error)
{
    if (!job->pending)
        return true;
    job->pending = false;
    return instance_wait(job->instance, error) && write_outputs(job, error);
}

bool cldag_job_enqueue(cldag_job *job, int wait_count, cl_event const *waits, cl_event *done,
                       cldag_error **error)
{
    GError *cause = NULL;
    job->whole = true;
    if (job->passes)
        job_invalidate(job);
    return (begin_run(job, &cause) &&
            (job->pending =
                 instance_submit(job->instance, PHASE_ALL, &(Fence){waits, wait_count, done}, &cause))) ||
           api_fail(cause, error);
}

bool cldag_job_wait(cldag_job *job, cldag_error **error)
{
    GError *cause = NULL;
    return finish(job, &cause) || api_fail(cause, error);
}

bool cldag_job_run(cldag_job *job, cldag_error **error)
{
    GError *cause = NULL;
    return (begin_run(job, &cause) &&
            (job->passes ? job_run_tiles(job, &(cldag_stats){0}, &cause)
                         : instance_run(job->instance, PHASE_ALL, &cause)) &&
            write_outputs(job, &cause)) ||
           api_fail(cause, error);
}

bool cldag_job_run_on(cldag_job *job, int count, const char *const *names, const cldag_array *arrays,
                      cldag_error **error)
{
    for (int i = 0; i < count; i++)
        if (!cldag_job_bind(job, names[i], &arrays[i], error))
            return false;
    return cldag_job_run(job, error);
}

bool job_time(cldag_job *job, int repeat, cldag_stats *stats, GError **error)
{
    if (repeat < 1)
        return fail(error, ERROR_USAGE, "a graph cannot be repeated %d times; the least is 1", repeat);
    if (!finish(job, error) || !job_prepare(job, error))
        return false;
    /* Repeating is for timing the device, and tiles would bring in the files. */
    if (repeat > 1 && job->passes && job->fits_whole && job->engine->devices->len == 1) {
        job->whole = true;
        job_invalidate(job);
    }
    if (!job_load(job, error))
        return false;
    for (int i = 0; job->passes && i < repeat; i++)
        if (!job_run_tiles(job, stats, error))
            return false;
    if (job->passes)
        return true;
    instance_set_item(job->instance, job->runs);
    if (!instance_run(job->instance, PHASE_SHARED | PHASE_UPLOAD, error))
        return false;
    bool restores = false;
    FOR_EACH (const Port, input, job->plan->inputs)
        restores |= input->storage->overwritten;
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(double));
    for (int i = 0; i < repeat; i++) {
        instance_set_item(job->instance, job->runs++);
        if (i > 0 && restores && !(job_load(job, error) && instance_run(job->instance, PHASE_RESTORE, error)))
            return false;
        int64_t start = timeline_now();
        if (!instance_run(job->instance, PHASE_MAIN, error))
            return false;
        double ms = (double)(timeline_now() - start) / 1e6;
        g_array_append_val(times, ms);
    }
    g_array_sort(times, compare_doubles);
    const double *sorted = &g_array_index(times, double, 0);
    *stats = (cldag_stats){
        .execute_ms = (sorted[repeat / 2] + sorted[(repeat - 1) / 2]) / 2,
        .fastest_ms = sorted[0],
        .prepare_ms = (double)job->prepare_ns / 1e6,
        .launches = instance_launches(job->instance),
        .queues = job->plan->queue_count,
        .device_bytes = job->plan->device_bytes,
    };
    return instance_run(job->instance, PHASE_DOWNLOAD, error);
}

bool cldag_job_measure(cldag_job *job, int repeat, cldag_stats *stats, cldag_error **error)
{
    GError *cause = NULL;
    return (job_time(job, repeat, stats, &cause) && write_outputs(job, &cause)) || api_fail(cause, error);
}

const char *const *cldag_job_outputs(cldag_job *job, cldag_error **error)
{
    GError *cause = NULL;
    return api_result(job_expand(job, EXPAND_RUN, &cause) ? job->outputs : NULL, &cause, error);
}

static Link *find_output(cldag_job *job, const char *name, GError **error)
{
    if (!job_expand(job, EXPAND_RUN, error))
        return NULL;
    Link *link = g_hash_table_lookup(job->by_name, name);
    if (link && link->buffer && !link->input)
        return link;
    if (document_find(job->document, name, error))
        fail(error, ERROR_USAGE, "'%s' is not an output", name);
    return NULL;
}

bool cldag_job_output(cldag_job *job, const char *name, cldag_array *array, cldag_error **error)
{
    GError *cause = NULL;
    Link *link = find_output(job, name, &cause);
    if (!link)
        return api_fail(cause, error);
    const Buffer *buffer = link->buffer;
    *array =
        (cldag_array){type_name(buffer->type), buffer->shape.rank, {0}, link_host(link), link->given.memory};
    if (!link->layout)
        link->layout = layout_of(job->graph->arena, buffer->type);
    array->layout = link->layout;
    Shape shape = result_of(job, link).shape;
    memcpy(array->shape, shape.dims, (size_t)shape.rank * sizeof *array->shape);
    return true;
}

bool cldag_job_output_has_rows(cldag_job *job, const char *name)
{
    const Link *link = find_output(job, name, NULL);
    return link && link->buffer->rows;
}

char *cldag_job_output_text(cldag_job *job, const char *name, cldag_error **error)
{
    GError *cause = NULL;
    const Link *link = find_output(job, name, &cause);
    if (link && link->attached && !link->given.memory) {
        Array array = result_of(job, link);
        return array_text(&array);
    }
    if (link)
        fail(&cause, ERROR_USAGE, "no run has left '%s' in host memory", name);
    return api_result(NULL, &cause, error);
}
