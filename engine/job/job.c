/* Making jobs, and binding their names. */
#include "job/job.h"
#include "job/layout.h"

#include <math.h>
#include <string.h>

static bool holds_data(const Declaration *declaration)
{
    return declaration->kind == DECLARED_INPUT || declaration->kind == DECLARED_OUTPUT;
}

Link *job_link(cldag_job *job, const char *name, bool input)
{
    Link *link = g_hash_table_lookup(job->by_name, name);
    if (link)
        return link;
    link = link_new(name, input);
    g_ptr_array_add(job->links, link);
    g_hash_table_insert(job->by_name, link->name, link);
    return link;
}

cldag_job *cldag_job_new(cldag_engine *engine, const cldag_graph *graph, const cldag_job_options *options)
{
    cldag_job *job = g_new0(cldag_job, 1);
    job->engine = engine;
    job->document = graph->document;
    job->reference = options && options->reference;
    job->memory = options ? options->memory : 0;
    job->scratch = options ? g_strdup(options->scratch) : NULL;
    job->joins = options && options->mpi;
    ranks_join(&job->ranks, JOIN_NEVER, NULL);
    job->on_progress = options ? options->on_progress : NULL;
    job->progress_data = options ? options->data : NULL;
    job->timeline = options && options->profile ? options->profile->timeline : NULL;
    job->values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    job->links = g_ptr_array_new_with_free_func((GDestroyNotify)link_free);
    job->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return job;
}

void job_invalidate(cldag_job *job)
{
    g_clear_pointer(&job->instance, instance_free);
    g_clear_pointer(&job->plan, plan_free);
    if (job->passes)
        arena_free(job->passes->arena);
    job->passes = NULL;
    if (job->graph)
        arena_free(job->graph->arena);
    job->graph = NULL;
    job->outputs = NULL;
    job->prepared = job->pending = job->counted = job->destinations_checked = false;
    FOR_EACH (Link, link, job->links) {
        link->buffer = NULL;
        link->layout = NULL;
        link->attached = link->overwritten = false;
        link->lender = NULL;
        if (!link->input || link->spent)
            g_clear_pointer(&link->own, array_free);
        link->spent = false;
    }
}

void cldag_job_free(cldag_job *job)
{
    if (!job)
        return;
    job_invalidate(job);
    g_hash_table_unref(job->values);
    g_hash_table_unref(job->by_name);
    g_ptr_array_unref(job->links);
    g_free(job->scratch);
    g_free(job);
}

bool cldag_job_leads(const cldag_job *job)
{
    return job->ranks.seat.rank == 0;
}

void job_record(const cldag_job *job, const char *stage, size_t bytes, int64_t start)
{
    if (job->timeline)
        timeline_add_stage(job->timeline, stage, bytes, (Interval){start, timeline_now(), NO_ITEM});
}

/* Takes the link's memory away from the instance, before that memory goes. */
static void detach(cldag_job *job, Link *link)
{
    if (job->pending && link->own)
        instance_wait(job->instance, NULL);
    if (job->instance && link->buffer)
        instance_bind_host(job->instance, link->buffer, NULL);
    link->attached = job->counted = false;
}

static void unlink_data(cldag_job *job, Link *link)
{
    if (link->input || !link->buffer || job->passes)
        job_invalidate(job);
    detach(job, link);
    link_reset(link);
    job->destinations_checked = false;
}

void job_set_value(cldag_job *job, const char *name, const char *text)
{
    if (!g_strcmp0(text, g_hash_table_lookup(job->values, name)))
        return;
    job_invalidate(job);
    if (text)
        g_hash_table_insert(job->values, g_strdup(name), g_strdup(text));
    else
        g_hash_table_remove(job->values, name);
}

static bool set(cldag_job *job, const char *name, const char *text, GError **error)
{
    g_autoptr(GError) unknown = NULL;
    const Declaration *declaration = document_find(job->document, name, &unknown);
    if (!declaration && !document_may_write(job->document, name))
        return fail(error, unknown->code, "%s", unknown->message);
    if (text && !*text)
        return fail(error, ERROR_USAGE, "nothing follows '%s='", name);
    if (declaration && !holds_data(declaration)) {
        job_set_value(job, name, text);
        return true;
    }
    Link *link = job_link(job, name, declaration && declaration->kind == DECLARED_INPUT);
    if (!declaration)
        job_invalidate(job);
    unlink_data(job, link);
    link->path = g_strdup(text);
    return true;
}

bool cldag_job_set(cldag_job *job, const char *name, const char *text, cldag_error **error)
{
    GError *cause = NULL;
    return set(job, name, text, &cause) || api_fail(cause, error);
}

bool cldag_job_set_number(cldag_job *job, const char *name, double value, cldag_error **error)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    /* "-0" would be an integer, which has no sign. */
    const char *text = value == 0 && signbit(value) ? "-0.0" : g_ascii_dtostr(digits, sizeof digits, value);
    GError *cause = NULL;
    const Declaration *declaration = document_find(job->document, name, &cause);
    if (declaration && declaration->kind == DECLARED_OUTPUT)
        fail(&cause, ERROR_USAGE, "'%s' takes an array or a file, not a number", name);
    return (!cause && set(job, name, isnan(value) ? "nan" : text, &cause)) || api_fail(cause, error);
}

static Link *find_link(cldag_job *job, const char *name, GError **error)
{
    Link *link = g_hash_table_lookup(job->by_name, name);
    if (link)
        return link;
    bool table = g_str_has_suffix(name, ".offsets") || g_str_has_suffix(name, ".shapes");
    g_autofree char *owner = table ? g_strndup(name, (size_t)(strrchr(name, '.') - name)) : g_strdup(name);
    const Declaration *declaration = document_find(job->document, owner, error);
    if (declaration && holds_data(declaration))
        return job_link(job, name, declaration->kind == DECLARED_INPUT);
    if (declaration)
        fail(error, ERROR_USAGE, "'%s' takes a value, not an array", name);
    return NULL;
}

static bool check_array(const char *name, const cldag_array *array, GError **error)
{
    if (!array->type)
        return fail(error, ERROR_USAGE, "the array for '%s' has no type", name);
    if (array->rank < 0 || array->rank > MAX_RANK)
        return fail(error, ERROR_USAGE, "the array for '%s' has %d axes; the most is %d", name, array->rank,
                    MAX_RANK);
    bool empty = false;
    for (int axis = 0; axis < array->rank; axis++)
        empty |= array->shape[axis] == 0;
    return empty || !array->data != !array->memory ||
           fail(error, ERROR_USAGE, "the array for '%s' needs either data or memory", name);
}

static bool same_form(const Link *link, const cldag_array *b, Type record)
{
    const cldag_array *a = &link->given;
    if (record.kind != link->record.kind || (record.kind && !type_equal(record, link->record)))
        return false;
    return a->type && g_str_equal(a->type, b->type) && a->rank == b->rank && !a->memory == !b->memory &&
           !memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape);
}

static bool bind_array(cldag_job *job, const char *name, const cldag_array *array, GError **error)
{
    Link *link = find_link(job, name, error);
    if (!link || (array && !check_array(name, array, error)))
        return false;
    g_autoptr(Arena) arena = array && array->layout && link->input ? arena_new() : NULL;
    Type record = {0};
    if (arena && !layout_to_type(arena, array->type, array->layout, &record, error))
        return false;
    if (array && same_form(link, array, record)) {
        /* The instance retains a buffer object, so an equal handle is the same one. */
        if (array->data || array->memory != link->given.memory)
            detach(job, link);
        link->given.data = array->data;
        link->given.memory = array->memory;
        return true;
    }
    unlink_data(job, link);
    if (array)
        link_take_array(link, array, record, arena ? g_steal_pointer(&arena) : arena_new());
    return true;
}

bool cldag_job_bind(cldag_job *job, const char *name, const cldag_array *array, cldag_error **error)
{
    GError *cause = NULL;
    return bind_array(job, name, array, &cause) || api_fail(cause, error);
}
