/* Catching kernels that break their declarations. */
#include "job/results.h"
#include "trace/words.h"

static void announce(const cldag_trial_options *options, const char *what)
{
    if (options->on_trial)
        options->on_trial(what, options->data);
}

static void announce_node(const Node *node, void *options)
{
    g_autofree char *what =
        g_strdup_printf("kernel '%s' (%s:%d)", node->name, node->where.file->path, node->where.line);
    announce(options, what);
}

/* The search for the node that wrote one element. */
typedef struct {
    const Buffer *buffer;
    Span box[MAX_RANK];
    const Region *region;
} Search;

static void test_region(Region *region, bool writes, void *data)
{
    Search *search = data;
    if (writes && region->buffer == search->buffer &&
        box_contains(region->buffer->shape.rank, region->reach, search->box))
        search->region = region;
}

static const Node *find_writer(const GPtrArray *nodes, Search *search)
{
    FOR_EACH (const Node, node, nodes) {
        node_visit_regions(node, test_region, search);
        const Node *writer = search->region            ? node
                             : node->kind == NODE_LOOP ? find_writer(node->loop->body, search)
                                                       : NULL;
        if (writer)
            return writer;
    }
    return NULL;
}

static bool fail_to_agree(const cldag_job *job, const Difference *difference, GError **error)
{
    Search search = {difference->output};
    difference_place(difference, search.box);
    const Node *writer = find_writer(job->graph->nodes, &search);
    g_autoptr(GString) who = g_string_new(NULL);
    if (writer)
        g_string_printf(who, " from '%s'", writer->name);
    for (int i = 0; writer && writer->kind == NODE_KERNEL && i < writer->kernel->arg_count; i++)
        if (search.region == &writer->kernel->args[i].out)
            g_string_append_printf(who, ", argument '%s',", writer->kernel->args[i].name);
    g_autofree char *text = difference_text(difference);
    return fail_at(
        error, ERROR_RUN, writer ? writer->where : difference->output->where,
        "the results%s differ between the reference and the optimised run: %s\n"
        "look for a race in a kernel that leads to it; if this is only rounding, raise the tolerance",
        who->str, text);
}

static GPtrArray *run_inspected(cldag_job *job, Inspector *inspector, GError **error)
{
    g_autoptr(GError) failure = NULL;
    job_invalidate(job);
    job->reference = true;
    job->inspector = inspector;
    job_time(job, 1, &(cldag_stats){0}, &failure);
    job->inspector = NULL;
    /* What went wrong after a fault may only be its effect. */
    if (inspector->faults)
        g_propagate_error(error, g_steal_pointer(&inspector->faults));
    else if (!failure)
        return results_copy(job, error);
    if (failure)
        fail(error, failure->code, "%s", failure->message);
    return NULL;
}

static char *verify(cldag_job *job, const cldag_trial_options *options, GError **error)
{
    Inspector inspector = {announce_node, (void *)options};
    g_autoptr(GPtrArray) reference = run_inspected(job, &inspector, error);
    if (!reference)
        return NULL;
    announce(options, "the optimised graph");
    job_invalidate(job);
    job->reference = false;
    if (!job_time(job, 1, &(cldag_stats){0}, error))
        return NULL;
    Difference difference;
    if (results_differ(job, reference, options->tolerance, &difference)) {
        fail_to_agree(job, &difference, error);
        return NULL;
    }
    g_autoptr(Arena) arena = arena_new();
    return g_strdup_printf("no faults in %s, and the optimised run agrees with the reference\n",
                           words_count(arena, inspector.inspected, "kernel"));
}

char *cldag_job_verify(cldag_job *job, const cldag_trial_options *options, cldag_error **error)
{
    GError *cause = NULL;
    bool reference = job->reference;
    job->poison = true;
    char *verdict = verify(job, options ? options : &(cldag_trial_options){0}, &cause);
    job_invalidate(job);
    job->reference = reference;
    job->poison = false;
    return api_result(verdict, &cause, error);
}
