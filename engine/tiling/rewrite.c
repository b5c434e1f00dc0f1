#include "tiling/rewrite.h"

#include "ir/lowering.h"
#include "ir/pipeline.h"
#include "lang/expand/expand.h"
#include "opt/kernels/understand.h"
#include "opt/passes.h"
#include "tiling/edit.h"
#include "tiling/fetch.h"
#include "tiling/slabs.h"
#include "tiling/stitch.h"

#include <inttypes.h>

enum { SLABS_IN_MEMORY = 12 };

void sketch_add(Sketch *sketch, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_string_append_vprintf(sketch->xml, format, args);
    va_end(args);
}

static const char *join(const Sketch *sketch, unsigned mask, const char *prefix, const char *others)
{
    GString *text = g_string_new(NULL);
    for (int axis = 0; axis < sketch->in.rank; axis++) {
        const char *comma = text->len ? ", " : "";
        if (mask >> axis & 1)
            g_string_append_printf(text, "%s%s%d", comma, prefix, axis);
        else if (others)
            g_string_append_printf(text, "%s%s", comma, others);
    }
    return arena_adopt(sketch->arena, g_string_free(text, false), g_free);
}

const char *sketch_axes(const Sketch *sketch, unsigned mask)
{
    return join(sketch, mask, "", NULL);
}

const char *sketch_indices(const Sketch *sketch, unsigned mask, const char *others)
{
    return join(sketch, mask, "i", others);
}

const char *sketch_place(const Sketch *sketch, unsigned mask)
{
    const char *place = "long(0)";
    for (int axis = 0; axis < sketch->in.rank; axis++)
        if (mask >> axis & 1)
            place = arena_printf(sketch->arena, "(%s * dim(a, %d) + i%d)", place, axis, axis);
    return place;
}

/* Puts the node's own buffer for one of the sketch's, or else copies between them. */
static void connect(const Sketch *sketch, const Node *owner, Graph *graph, bool is_output,
                    GHashTable *replacements)
{
    Buffer *port = (is_output ? graph->outputs : graph->inputs)->pdata[0];
    const Region *own = is_output ? &sketch->out : &sketch->in;
    Region whole = region_whole(sketch->arena, port);
    port->role = BUFFER_TEMPORARY;
    if (region_is_whole(own) && shape_equal(&own->buffer->shape, &port->shape))
        g_hash_table_insert(replacements, port, (void *)own->buffer);
    else if (is_output)
        g_ptr_array_add(graph->nodes, node_of_copy(sketch->arena, owner, &whole, own));
    else
        g_ptr_array_insert(graph->nodes, 0, node_of_copy(sketch->arena, owner, own, &whole));
}

/* The sketch's nodes, which stand for `owner` in messages. */
static GPtrArray *sketch_expand(Sketch *sketch, const Node *owner)
{
    g_autofree char *xml = g_strdup_printf("<graph><input name='a'/><output name='o' type='%s'/>%s</graph>",
                                           type_name(sketch->out.buffer->type), sketch->xml->str);
    Document *document = document_parse(xml, owner->element, NULL);
    if (!document)
        return NULL;
    arena_adopt(sketch->arena, document, (GDestroyNotify)document_free);
    g_autoptr(Bindings) bindings = bindings_new();
    Shape shape = region_shape(&sketch->in);
    bindings_set_input(bindings, "a", sketch->in.buffer->type, &shape, NULL);
    Graph *graph = graph_expand(document, bindings, EXPAND_RUN, NULL);
    if (!graph)
        return NULL;
    arena_adopt(sketch->arena, graph->arena, (GDestroyNotify)arena_free);

    FOR_EACH (Buffer, buffer, graph->buffers)
        buffer->name = arena_printf(sketch->arena, "%s.%s", owner->name, buffer->name);
    g_autoptr(GHashTable) replacements = g_hash_table_new(NULL, NULL);
    connect(sketch, owner, graph, false, replacements);
    connect(sketch, owner, graph, true, replacements);
    FOR_EACH (Node, node, graph->nodes) {
        node_replace_buffers(node, replacements);
        node->name = owner->name;
        node->element = owner->element;
        node->where = owner->where;
        node->group = owner->group;
    }
    return graph->nodes;
}

/* Finds each end of the range that the histogram would take from its data, and hands it that. */
static const GPtrArray *rewrite_histogram(Sketch *sketch, const Node *owner)
{
    Node *node = node_copy(sketch->arena, owner);
    GPtrArray *nodes = arena_list(sketch->arena);
    Type type = sketch->in.buffer->type;
    for (int is_max = 0; is_max < 2; is_max++) {
        const char *end = is_max ? "max" : "min";
        AttributeValue *value = builtin_value(node->builtin, end);
        if (value->present)
            continue;
        sketch->out = region_whole(sketch->arena, buffer_like(sketch->arena, sketch->in.buffer, &(Shape){0}));
        ((Buffer *)sketch->out.buffer)->name = arena_printf(sketch->arena, "%s.%s", owner->name, end);
        g_string_truncate(sketch->xml, 0);
        if (scalar_is_float(type.scalar))
            sketch_add(sketch, "<map out='finite'>where(isfinite(a), a, %sinf)</map>", is_max ? "-" : "");
        sketch_add(sketch, "<reduce op='%s' in='%s' out='o'/>", end,
                   scalar_is_float(type.scalar) ? "finite" : "a");
        GPtrArray *some = sketch_expand(sketch, owner);
        if (!some)
            return NULL;
        g_ptr_array_extend(nodes, some, NULL, NULL);
        *value = (AttributeValue){.present = true, .region = sketch->out};
    }
    g_ptr_array_add(nodes, node);
    return nodes;
}

/* The axis that holds real numbers is transformed first, or last of all on the way back. */
static bool sketch_fft(Sketch *sketch)
{
    const Builtin *node = sketch->node;
    const Shape *axes = &builtin_value(node, "axes")->integers,
                *lengths = &builtin_value(node, "n")->integers;
    bool inverse = builtin_value(node, "inverse")->choice, real = builtin_value(node, "real")->choice;
    const char *complex = sketch->out.buffer->type.scalar == SCALAR_DOUBLE ? "cdouble" : "cfloat";
    for (int step = 0; step < axes->rank; step++) {
        int i = inverse ? step : axes->rank - 1 - step, length = i - (axes->rank - lengths->rank);
        const char *to = step + 1 < axes->rank ? arena_printf(sketch->arena, "part%d", step) : "o";
        if (step + 1 < axes->rank)
            sketch_add(sketch, "<buffer name='%s' type='%s'/>", to, complex);
        sketch_add(sketch, "<fft in='%s' out='%s' axes='%" PRId64 "' inverse='%s' real='%s'",
                   step ? arena_printf(sketch->arena, "part%d", step - 1) : "a", to, axes->dims[i],
                   inverse ? "yes" : "no", real && i + 1 == axes->rank ? "yes" : "no");
        if (length >= 0)
            sketch_add(sketch, " n='%" PRId64 "'", lengths->dims[length]);
        sketch_add(sketch, "/>");
    }
    return axes->rank > 1;
}

/* The first axis that changes is resized by itself, after the others. */
static bool sketch_resize(Sketch *sketch, unsigned changed)
{
    Type type = sketch->out.buffer->type;
    Shape from = region_shape(&sketch->in), to = region_shape(&sketch->out);
    int first = g_bit_nth_lsf(changed, -1);
    bool wide =
        type.scalar != SCALAR_FLOAT && scalar_size(type.scalar) >= 4 && sketch->limits->target.has_double;
    type.scalar = wide ? SCALAR_DOUBLE : SCALAR_FLOAT;
    sketch_add(sketch, "<buffer name='part' type='%s'/>", type_name(type));
    for (int last = 0; last < 2; last++) {
        sketch_add(sketch, "<resize in='%s' out='%s' shape='", last ? "part" : "a", last ? "o" : "part");
        for (int axis = 0; axis < to.rank; axis++)
            sketch_add(sketch, "%s%" PRId64, axis ? ", " : "",
                       (axis == first && !last ? from : to).dims[axis]);
        sketch_add(sketch, "'/>");
    }
    return changed >> first > 1;
}

static bool sketch_flat_scan(Sketch *sketch)
{
    sketch_add(sketch, "<reshape in='a' out='line' shape='-1'/><scan in='line' out='o'/>");
    return sketch->in.rank > 1 && !builtin_value(sketch->node, "initial")->present &&
           !builtin_value(sketch->node, "final")->present;
}

static const GPtrArray *as_halves(Arena *arena, const Node *owner)
{
    const Region *out = &builtin_value(owner->builtin, "out")->region;
    Shape shape = region_shape(out);
    if (shape.rank < 2 || shape.dims[0] == 1 || shape.dims[0] == shape_count(&shape))
        return NULL;
    Region between = region_whole(arena, buffer_like(arena, out->buffer, &shape));
    ((Buffer *)between.buffer)->name = arena_printf(arena, "%s.part", owner->name);
    GPtrArray *nodes = arena_list(arena);
    for (int half = 0; half < 2; half++) {
        Node *node = node_copy(arena, owner);
        node->builtin->type = &owner->builtin->type->halves[half];
        builtin_value(node->builtin, half ? "in" : "out")->region = between;
        g_ptr_array_add(nodes, node);
    }
    return nodes;
}

/* A graph of one node, in which buffers have other ids. */
typedef struct {
    Graph graph;
    GHashTable *copies; /* of the node's buffers */
    GHashTable *originals;
} Alone;

static void take_buffer(Region *region, G_GNUC_UNUSED bool writes, void *data)
{
    Alone *alone = data;
    if (g_hash_table_contains(alone->copies, region->buffer))
        return;
    Buffer *copy = ARENA_COPY(alone->graph.arena, Buffer, region->buffer, 1);
    copy->id = (int)alone->graph.buffers->len;
    g_ptr_array_add(alone->graph.buffers, copy);
    g_hash_table_insert(alone->copies, (void *)region->buffer, copy);
    g_hash_table_insert(alone->originals, copy, (void *)region->buffer);
}

/* The stages that the planner would make of a node, or slabs of a kernel that it would launch, or NULL. */
static const GPtrArray *as_stages(Arena *arena, const Limits *limits, const Unit *unit)
{
    const Node *owner = unit->node;
    Alone alone = {*graph_like(arena, limits->graph), arena_table(arena, NULL, NULL),
                   arena_table(arena, NULL, NULL)};
    Node *node = node_copy(arena, owner);
    node_visit_regions(node, take_buffer, &alone);
    node_replace_buffers(node, alone.copies);
    g_ptr_array_add(alone.graph.nodes, node);

    Pipeline *pipeline =
        pipeline_new(arena, &alone.graph, &limits->target, &(PlanOptions){.reference = limits->reference});
    bool must_be_cut = unit->bytes > limits_least(limits) / 2;
    if (!pass_match(pipeline, NULL) || !understand_kernels(pipeline, must_be_cut, NULL) ||
        !pass_lower(pipeline, NULL))
        return NULL;
    const Task *first = pipeline->main.tasks->len ? pipeline->main.tasks->pdata[0] : NULL;
    if (must_be_cut && owner->kind == NODE_KERNEL && first && first->kind == TASK_KERNEL) {
        node->kernel = first->kernel;
        node_replace_buffers(node, alone.originals);
        return kernel_in_slabs(arena, node,
                               (int64_t)(unit->bytes / (limits_least(limits) / SLABS_IN_MEMORY + 1)));
    }
    GPtrArray *nodes = arena_list(arena);
    FOR_EACH (const Task, task, pipeline->main.tasks) {
        if (task->kind == TASK_STAGE)
            node = node_of_stage(arena, owner, task->stage);
        else if (task->kind == TASK_COPY &&
                 type_equal(task->bytes.from.buffer->type, task->bytes.to.buffer->type))
            node = node_of_copy(arena, owner, &task->bytes.from, &task->bytes.to);
        else
            return NULL;
        node_replace_buffers(node, alone.originals);
        g_ptr_array_add(nodes, node);
    }
    return nodes;
}

/* The bytes of the least piece into which the unit can be cut. */
static double least_piece(const Unit *unit)
{
    double bytes = (double)unit->bytes;
    for (int axis = 0; axis < unit->division.domain.rank; axis++)
        bytes /= unit->division.whole >> axis & 1 ? 1 : (double)MAX(unit->division.domain.dims[axis], 1);
    return bytes;
}

static bool has_halo(const Unit *unit)
{
    for (int axis = 0; axis < unit->division.domain.rank; axis++)
        if (unit->division.before[axis] || unit->division.after[axis])
            return true;
    return false;
}

const GPtrArray *rewrite_for_tiles(Arena *arena, const Limits *limits, const Unit *unit)
{
    const Node *node = unit->node;
    if (node->kind == NODE_BUILTIN && node->builtin->type->halves)
        return as_halves(arena, node);
    if (node->kind == NODE_MAP)
        return fetch_rewrite(arena, limits, node);
    if (node_is_stitched(node) || node_is_fetch(node))
        return NULL;
    /* A map reads its halo without computing it, and fuses with its neighbours. */
    if (node->kind == NODE_KERNEL ||
        (node->kind == NODE_BUILTIN && (!node->builtin->type->divide || has_halo(unit))))
        return as_stages(arena, limits, unit);
    unsigned whole = unit->division.whole;
    if (node->kind != NODE_BUILTIN || !whole || shape_count(&unit->division.domain) == 0)
        return NULL;

    const char *name = node->builtin->type->name;
    static const char *const known[] = {"reduce", "histogram", "fft", "resize", "scan", NULL};
    if (!g_strv_contains(known, name))
        return NULL;
    g_autoptr(GString) xml = g_string_new(NULL);
    Sketch sketch = {arena,
                     limits,
                     node->builtin,
                     builtin_value(node->builtin, "in")->region,
                     builtin_value(node->builtin, "out")->region,
                     xml};
    bool too_large = least_piece(unit) > (double)limits_least(limits) / 8 ||
                     (whole + 1 == 1U << unit->division.domain.rank && limits->devices * limits->ranks > 1);
    /* A mean over the first axis is quicker along that axis, since each file or page is then read once. */
    bool is_mean =
        g_str_equal(name, "reduce") && whole & 1 && g_str_equal(builtin_choice(node->builtin, "op"), "mean");
    if (!too_large && !is_mean)
        return NULL;
    if (g_str_equal(name, "histogram"))
        return rewrite_histogram(&sketch, node);
    bool sketched = g_str_equal(name, "reduce")   ? sketch_reduction(&sketch, whole)
                    : g_str_equal(name, "fft")    ? sketch_fft(&sketch)
                    : g_str_equal(name, "resize") ? sketch_resize(&sketch, whole)
                                                  : sketch_flat_scan(&sketch);
    return sketched ? sketch_expand(&sketch, node) : NULL;
}
