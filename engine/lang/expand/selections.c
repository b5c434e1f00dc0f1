/* Regions with steps, and regions that start where data says. A node gets an array of its own, and an implied
 * map copies the elements, so no other node or pass has to know. The optimiser fuses the copy with maps
 * beside it. */
#include "lang/expand/expansion.h"

#include <inttypes.h>

static int64_t span_of(const Selection *selection, int axis)
{
    int64_t count = selection->axes[axis].count;
    return count ? (count - 1) * ABS(selection->axes[axis].step) + 1 : 0;
}

static const char *describe_start(Expansion *expansion, const Selection *selection)
{
    return arena_printf(expansion->context.scratch, "the position in '%s' for %s",
                        selection->around.buffer->name, task_label(expansion, expansion->task));
}

/* A map from the subscripts of `a`, which may use `names` and an index i0, i1, … for each axis of `out`. */
static bool add_copy(Expansion *expansion, const LoopScope *nest, const GString *subscripts,
                     const Ingredient *names, const Region *out)
{
    g_autoptr(GString) indices = g_string_new(NULL);
    for (int axis = 0; axis < out->rank; axis++)
        g_string_append_printf(indices, "i%d,", axis);
    g_autofree char *text = g_strdup_printf(subscripts->len ? "a[%s]" : "a%s", subscripts->str);
    return add_recipe_map(expansion, expansion->task, nest, &(Recipe){text, names, *out, indices->str});
}

/* The device itself adds a start from data, so the host need not wait for it. */
static bool gather(Expansion *expansion, const Selection *selection, const Region *own)
{
    Arena *scratch = expansion->context.scratch;
    Shape around = region_shape(&selection->around);
    Ingredient names[MAX_RANK + 2] = {{"a", selection->around}};
    g_autoptr(GString) subscripts = g_string_new(NULL);
    for (int axis = 0, index = 0; axis < around.rank; axis++) {
        int64_t step = selection->axes[axis].step, span = span_of(selection, axis);
        const Expr *start = selection->axes[axis].start;
        Ingredient *first = &names[axis + 1];
        *first = (Ingredient){arena_printf(scratch, "first%d", axis),
                              .value = {number_int(step < 0 ? span - 1 : 0)}};
        if (start && (!add_integer(expansion, expansion->task, start, "start", &first->region) ||
                      !add_range_check(expansion, expansion->task, &first->region, around.dims[axis] - span,
                                       describe_start(expansion, selection))))
            return false;
        g_string_append(subscripts, start || step < 0 ? first->name : "0");
        if (!selection->axes[axis].dropped)
            g_string_append_printf(subscripts, " + %" PRId64 " * i%d", step, index++);
        g_string_append_c(subscripts, ',');
    }
    return add_copy(expansion, expansion->nest, subscripts, names, own);
}

/* The depth from which loops do not own the buffer: a start from data takes its writes out of those. */
static int first_depth_inside(const Expansion *expansion, const Buffer *buffer)
{
    const Name *name = g_hash_table_lookup(expansion->named, buffer);
    return nest_depth(!name           ? expansion->nest
                      : name->carrier ? name->carrier->block->nest
                                      : name->block->nest);
}

/* Narrows an axis of *target to the span that starts where data says, inside a new block that reads the
 * start. */
static bool place_span(Expansion *expansion, const Selection *selection, int axis, LoopScope **nest,
                       Region *target)
{
    Arena *arena = expansion->graph->arena;
    const Expr *start = selection->axes[axis].start;
    Cut cut = {.length = span_of(selection, axis)};
    cut.starts.most = region_shape(target).dims[axis] - cut.length;
    LoopNode block = {nest_depth(*nest), 1, .control = {LOOP_AT}};
    if (!add_integer(expansion, expansion->task, start, "start", &block.control.given))
        return false;
    cut.start.formula = formula_open_variable(
        arena, start->text && start->kind == EXPR_WORD ? start->text : "start",
        MIN(first_depth_inside(expansion, target->buffer), block.depth), block.depth, cut.starts.most + 1);
    block.control.formula =
        quantity_checked(arena, cut.start, cut.starts, describe_start(expansion, selection), start->where)
            .formula;
    *nest = add_implied_block(expansion, expansion->task, *nest, &block);
    *target = region_cut(arena, target, axis, &cut);
    return true;
}

static bool scatter(Expansion *expansion, const Selection *selection, const Region *own)
{
    Arena *arena = expansion->graph->arena;
    Region target = selection->around;
    LoopScope *nest = expansion->nest;
    g_autoptr(GString) subscripts = g_string_new(NULL);
    for (int axis = 0, kept = 0; axis < target.rank; axis++) {
        if (selection->axes[axis].start && !place_span(expansion, selection, axis, &nest, &target))
            return false;
        if (selection->axes[axis].step < 0)
            g_string_append_printf(subscripts, "dim(a, %d) - 1 - ", kept);
        if (!selection->axes[axis].dropped)
            g_string_append_printf(subscripts, "i%d,", axis);
        kept += !selection->axes[axis].dropped;
    }
    /* The map is made for as many elements side by side, and then spread out. */
    Region packed = target;
    for (int axis = 0; axis < target.rank; axis++)
        packed = region_slice(arena, &packed, axis, 0, selection->axes[axis].count);
    if (!add_copy(expansion, nest, subscripts, (Ingredient[]){{"a", *own}, {NULL}}, &packed))
        return false;
    Node *copy = &expansion->task->nodes->node;
    copy->name = own->buffer->name;
    copy->stage->writes->region = target;
    for (int axis = 0; axis < target.rank; axis++)
        if (target.axes[axis] >= 0)
            copy->stage->writes->at[target.axes[axis]].scale = ABS(selection->axes[axis].step);
    return true;
}

static Expansion *expansion_of(Context *context)
{
    G_STATIC_ASSERT(offsetof(Expansion, context) == 0);
    return (Expansion *)context;
}

static bool select_elements(Context *context, const Selection *selection, bool written, Region *region)
{
    Expansion *expansion = expansion_of(context);
    *region =
        region_whole(context->arena, add_buffer(expansion, selection->name, expansion->task->element->where,
                                                selection->around.buffer->type, &selection->shape));
    return shape_count(&selection->shape) == 0 || (written ? scatter : gather)(expansion, selection, region);
}

static const char *describe_node(Context *context)
{
    Expansion *expansion = expansion_of(context);
    return task_label(expansion, expansion->task);
}

const Surroundings expansion_surroundings = {select_elements, describe_node};
