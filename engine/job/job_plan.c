/* From a job's bindings to a graph, a plan and an instance. */
#include "job/job.h"
#include "render/listing.h"
#include "runtime/module.h"
#include "runtime/tuning.h"
#include "tiling/listing.h"
#include "tiling/tiling.h"

#include <string.h>

Bindings *job_bindings(cldag_job *job, GError **error)
{
    g_autoptr(Bindings) bindings = bindings_new();
    GHashTableIter each;
    void *name, *text;
    for (g_hash_table_iter_init(&each, job->values); g_hash_table_iter_next(&each, &name, &text);)
        bindings_set_value(bindings, name, text);
    FOR_EACH (const Link, link, job->links)
        if (!link->input && link->path && document_may_write(job->document, link->name))
            bindings_expose(bindings, link->name);

    /* A .raw file may need a dimension that a later input gives, so failures get a second turn. */
    g_autoptr(GPtrArray) postponed = g_ptr_array_new();
    FOR_EACH (Link, link, job->links)
        if (link->input && !link_describe(link, job->document, bindings, NULL))
            g_ptr_array_add(postponed, link);
    FOR_EACH (Link, link, postponed)
        if (!link_describe(link, job->document, bindings, error))
            return NULL;
    return g_steal_pointer(&bindings);
}

/* A name such as level7 fits the declaration level{i} whether or not the graph has that many. */
static bool meet_buffers(cldag_job *job, GError **error)
{
    const Graph *graph = job->graph;
    job->rows = ARENA_NEW(graph->arena, int64_t, graph->outputs->len);
    job->outputs = ARENA_NEW(graph->arena, const char *, graph->outputs->len + 1);
    FOR_EACH (const Buffer, output, graph->outputs) {
        job_link(job, output->name, false)->buffer = output;
        job->outputs[output_at] = output->name;
    }
    /* A ragged file's link serves its tables too. */
    FOR_EACH (const Buffer, input, graph->inputs) {
        g_autofree char *owner = g_strndup(input->name, strcspn(input->name, "."));
        if (!job_link(job, owner, true)->ragged || g_str_equal(owner, input->name))
            job_link(job, input->name, true)->buffer = input;
    }
    FOR_EACH (const Link, link, job->links)
        if (!link->buffer && (link->input ? link_is_bound(link) : link->path != NULL))
            return fail(error, ERROR_USAGE, "the graph has no %s '%s'", link->input ? "input" : "output",
                        link->name);
    return true;
}

/* Returns a note for the user, or NULL. */
static char *add_tuning(const cldag_job *job, Bindings *bindings)
{
    Device *device =
        !job->untuned && tuning_is_possible(job->document) ? engine_device(job->engine, NULL) : NULL;
    g_autofree char *values = device ? tuning_apply(device, job->document, bindings) : NULL;
    if (values)
        return g_strconcat("tuned for this device by 'cldag tune': ", values, NULL);
    return device ? tuning_explain_unchecked(device, job->document, bindings) : NULL;
}

bool job_expand(cldag_job *job, ExpandMode mode, GError **error)
{
    if (job->graph && (job->mode == mode || job->mode == EXPAND_RUN))
        return true;
    job_invalidate(job);
    g_autoptr(Bindings) bindings = job_bindings(job, error);
    g_autofree char *tuned = bindings && mode != EXPAND_DRAW ? add_tuning(job, bindings) : NULL;
    if (!bindings || !(job->graph = graph_expand(job->document, bindings, mode, error)))
        return false;
    job->tuned = tuned ? arena_printf(job->graph->arena, "%s", tuned) : NULL;
    job->mode = mode;
    if (meet_buffers(job, error))
        return true;
    job_invalidate(job);
    return false;
}

const char *cldag_job_tuning_note(const cldag_job *job)
{
    return job->graph ? job->tuned : NULL;
}

bool cldag_job_give_up(cldag_job *job, const char *name, bool given_up, cldag_error **error)
{
    GError *cause = NULL;
    const Declaration *declaration = document_find(job->document, name, &cause);
    if (declaration && declaration->kind != DECLARED_INPUT)
        fail(&cause, ERROR_USAGE, "'%s' is not an input, so it cannot be given up", name);
    if (cause)
        return api_fail(cause, error);
    Link *link = job_link(job, name, true);
    if (link->given_up != given_up)
        job_invalidate(job);
    link->given_up = given_up;
    return true;
}

/* A device with memory of its own gets a fresh copy of host data in every run. */
static bool may_overwrite(const cldag_job *job, const Link *link)
{
    bool copied = !job->engine->device->info->target.shares_memory && !link->given.memory;
    return link->input && link->buffer && !link->ragged && (link->given_up || copied);
}

static PlanOptions plan_options(const cldag_job *job)
{
    PlanOptions options = {.reference = job->reference,
                           .roomy = job->memory > 0 && job->graph->entries->len > 0};
    options.refuses = job->inspector              ? FAULTS_NONE
                      : job->mode == EXPAND_CHECK ? FAULTS_ALL
                                                  : FAULTS_OF_WRITES;
    FOR_EACH (const Link, link, job->links) {
        options.whole_inputs |= link->input && link->given.memory;
        if (!may_overwrite(job, link))
            continue;
        if (!options.given_up)
            options.given_up = arena_list(job->graph->arena);
        g_ptr_array_add(options.given_up, (void *)link->buffer);
    }
    return options;
}

bool job_plan(cldag_job *job, ExpandMode mode, GError **error)
{
    if (!job_expand(job, mode, error))
        return false;
    if (job->plan || job->passes)
        return true;
    Device *device = engine_device(job->engine, error);
    if (!device)
        return false;
    PlanOptions options = plan_options(job);
    if (!module_sign_entries(device, job->graph, error) || !job_choose_plan(job, mode, &options, error))
        return false;
    if (job->tuned && job->plan)
        g_ptr_array_insert(job->plan->notes, 0,
                           ARENA_COPY(job->plan->arena, Note, &(Note){.text = job->tuned}, 1));
    return true;
}

static bool check_inputs_bound(const cldag_job *job, GError **error)
{
    bool ok = true;
    FOR_EACH (const Link, link, job->links)
        if (link->input && link->buffer && !link_is_bound(link))
            ok = fail(error, ERROR_USAGE, "input '%s' has no data\n  bind it, as in %s=FILE", link->name,
                      link->name);
    return ok;
}

static bool join_ranks(cldag_job *job, GError **error)
{
    if (job->joins && !ranks_join(&job->ranks, JOIN_IF_UNIFORM, error))
        return false;
    if (job->joins && job->ranks.seat.size > 1) {
        job->engine->seat = job->ranks.seat;
        job_invalidate(job);
    }
    job->joins = false;
    return true;
}

/* What can fail on one rank alone comes before the ranks plan together. */
static bool get_ready_to_plan(cldag_job *job, GError **error)
{
    return job_expand(job, EXPAND_RUN, error) && check_inputs_bound(job, error) &&
           job_check_destinations(job, error) && engine_device(job->engine, error);
}

static bool make_instance(cldag_job *job, GError **error)
{
    InstanceOptions options = {.timeline = job->timeline,
                               .inspector = job->inspector,
                               .poison = job->poison,
                               .cancelled = job_is_cancelled,
                               .cancel_data = job};
    if (job->timeline)
        options.outline = timeline_add_plan(job->timeline, job->plan);
    job->instance = instance_new(job->engine->device, job->plan, &options, error);
    FOR_EACH (const Buffer, output, job->graph->outputs)
        if (output->rows && job->instance)
            instance_bind_host(job->instance, output->rows, &job->rows[output_at]);
    return job->instance;
}

/* A CPU works on a file's data where the job has read it, and may leave an output there. */
static void note_overwriting(cldag_job *job)
{
    FOR_EACH (const Port, input, job->plan->inputs) {
        Link *link = g_hash_table_lookup(job->by_name, input->buffer->name);
        if (!input->storage->overwritten || !job->plan->target.shares_memory || !link->reader)
            continue;
        link->overwritten = true;
        FOR_EACH (const Port, output, job->plan->outputs) {
            Link *heir = g_hash_table_lookup(job->by_name, output->buffer->name);
            if (heir && output->storage == input->storage)
                heir->lender = link;
        }
    }
}

bool job_prepare(cldag_job *job, GError **error)
{
    if (job->prepared)
        return job_check_destinations(job, error);
    int64_t start = timeline_now();
    const Ranks *ranks = &job->ranks;
    job->prepared = join_ranks(job, error) && ranks_agree(ranks, get_ready_to_plan(job, error), error) &&
                    ranks_agree(ranks, job_plan(job, EXPAND_RUN, error), error) &&
                    (job->passes || make_instance(job, error));
    if (job->prepared && job->plan)
        note_overwriting(job);
    job->prepare_ns = timeline_now() - start;
    job_record(job, "compile", 0, start);
    return job->prepared;
}

bool cldag_job_prepare(cldag_job *job, cldag_error **error)
{
    GError *cause = NULL;
    return job_prepare(job, &cause) || api_fail(cause, error);
}

static bool check(cldag_job *job, GString *remarks, GError **error)
{
    if (!job_expand(job, EXPAND_CHECK, error) ||
        (!job->graph->assumed && !job_check_destinations(job, error)))
        return false;
    if (job->graph->assumed)
        g_string_append_printf(remarks, "assumed %s\n", job->graph->assumed);
    g_autoptr(GError) absence = NULL;
    if (!engine_device(job->engine, &absence) && absence->code == ERROR_DEVICE) {
        g_string_append(remarks, "there is no OpenCL device, so kernels and limits were not checked\n");
        return true;
    }
    return job_plan(job, EXPAND_CHECK, error);
}

bool cldag_job_check(cldag_job *job, char **remarks, cldag_error **error)
{
    GError *cause = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    bool ok = check(job, text, &cause);
    if (remarks)
        *remarks = ok && text->len ? g_strdup(text->str) : NULL;
    return ok || api_fail(cause, error);
}

static char *passes_text(const cldag_job *job, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (job->passes) {
        g_free(passes_listing_text(job->passes, false, text));
        return g_strdup(text->str);
    }
    PlanOptions options = plan_options(job);
    options.passes = text;
    g_autoptr(Plan) plan = plan_new(job->graph, &job->plan->target, &options, error);
    return plan ? g_strdup(text->str) : NULL;
}

char *cldag_job_plan_text(cldag_job *job, const cldag_plan_options *options, cldag_error **error)
{
    GError *cause = NULL;
    if (!job_plan(job, EXPAND_CHECK, &cause))
        return api_result(NULL, &cause, error);
    if (options && options->passes)
        return api_result(passes_text(job, &cause), &cause, error);
    bool source = options && options->source;
    if (job->passes)
        return options && options->json ? passes_listing_json(job->passes, source)
                                        : passes_listing_text(job->passes, source, NULL);
    return (options && options->json ? listing_json : listing_text)(job->plan, source);
}
