/* Turning an intermediate buffer into an output, because the caller bound a file to its name. */
#include "job/job.h"

static Buffer *find_intermediate(const Graph *graph, const char *name)
{
    FOR_EACH (Buffer, buffer, graph->buffers)
        if (buffer->role == BUFFER_TEMPORARY && g_str_equal(buffer->name, name))
            return buffer;
    return NULL;
}

bool job_has_intermediate(cldag_job *job, const char *name)
{
    g_autoptr(Bindings) bindings = job_bindings(job, NULL);
    Graph *graph = graph_expand(job->document, bindings, EXPAND_DRAW, NULL);
    bool found = graph && find_intermediate(graph, name);
    if (graph)
        arena_free(graph->arena);
    return found;
}

typedef struct {
    const Buffer *buffer;
    bool in_loop;
    int64_t elements;
} Written;

/* In a loop, only a region that moves is seen outside. */
static void count_region(Region *region, bool writes, void *data)
{
    Written *written = data;
    if (writes && region->buffer == written->buffer && (!written->in_loop || region->moves))
        written->elements += box_count(region->buffer->shape.rank, region->reach);
}

static void count_written(const GPtrArray *nodes, bool in_loop, Written *written)
{
    FOR_EACH (const Node, node, nodes) {
        written->in_loop = in_loop;
        node_visit_regions(node, count_region, written);
        if (node->kind != NODE_LOOP)
            continue;
        written->elements += !in_loop && node->loop->steps == written->buffer;
        count_written(node->loop->body, true, written);
    }
}

bool job_expose_intermediates(cldag_job *job, GError **error)
{
    FOR_EACH (const Link, link, job->links) {
        Buffer *buffer = !link->input && link->path ? find_intermediate(job->graph, link->name) : NULL;
        if (!buffer)
            continue;
        Written written = {buffer};
        count_written(job->graph->nodes, false, &written);
        if (written.elements < shape_count(&buffer->shape))
            return fail(error, ERROR_USAGE, "'%s' cannot be saved, because %s", link->name,
                        written.elements ? "only a part of it is written"
                                         : "it has no value outside the steps of a loop");
        buffer->role = BUFFER_OUTPUT;
        g_ptr_array_add(job->graph->outputs, buffer);
    }
    return true;
}
