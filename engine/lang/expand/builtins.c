/* The built-in nodes, through their descriptors. */
#include "lang/expand/expansion.h"

/* A host number, or else a scalar that a map of its own computes. */
static bool evaluate_from_data(Expansion *expansion, ElementTask *task, const char *name, const Expr *expr,
                               AttributeValue *value)
{
    Context *context = &expansion->context;
    bool on_device;
    if (!evaluate_if_host(context, expr, &value->quantity, &on_device))
        return false;
    if (!on_device && !value->quantity.formula)
        return true;
    g_auto(Body) body = {context};
    if (!body_compile(&body, expr))
        return false;
    if (shape_count(&body.domain) != 1 || !type_is_scalar(body.result.type))
        return REFUSE(context, expr->where,
                      "%s must be one real number, but this is %s %s\npick one, as in a[0]", name,
                      type_name(body.result.type), context_shape_text(context, body.domain));
    value->region = add_temporary(expansion, task, name, body.result.type, &body.domain);
    Stage *stage = body_store(&body, &value->region, expr->where);
    if (stage)
        add_implied_map(expansion, task, task->block->nest, stage);
    while (value->region.rank > 0)
        value->region = region_pick(context->arena, &value->region, 0, 0);
    return stage != NULL;
}

static bool evaluate_numbers(Context *context, const Expr *list, AttributeValue *value)
{
    if (!(list = evaluate_items(context, list)))
        return false;
    Number *numbers = ARENA_NEW(context->arena, Number, list->count);
    value->numbers = numbers;
    for (; value->number_count < list->count; value->number_count++)
        if (!evaluate_number(context, list->args[value->number_count], &numbers[value->number_count]))
            return false;
    return true;
}

static bool evaluate_attribute(Expansion *expansion, ElementTask *task, const Attribute *attribute,
                               const Expr *expr, AttributeValue *value)
{
    Context *context = &expansion->context;
    Extremes extremes;
    value->present = true;
    switch (attribute->kind) {
    case ATTRIBUTE_IN: return evaluate_region(context, expr, &value->region);
    case ATTRIBUTE_OUT: return true;
    case ATTRIBUTE_NUMBERS: return evaluate_numbers(context, expr, value);
    case ATTRIBUTE_NUMBER:
        if (attribute->from_data)
            return evaluate_from_data(expansion, task, attribute->name, expr, value);
        return attribute->steps ? evaluate(context, expr, &value->quantity)
                                : evaluate_number(context, expr, &value->quantity.number);
    case ATTRIBUTE_INTEGER:
        return attribute->steps ? evaluate_whole(context, expr, &value->quantity, &extremes)
                                : evaluate_integer(context, expr, &value->quantity.number.i);
    case ATTRIBUTE_INTEGERS: return evaluate_integers(context, expr, &value->integers);
    case ATTRIBUTE_FLAG: return evaluate_option(context, expr, flag_words, attribute->name, &value->choice);
    case ATTRIBUTE_CHOICE:
        return evaluate_option(context, expr, attribute->choices, attribute->name, &value->choice);
    default: return evaluate_type(context, expr, &value->type);
    }
}

/* An ATTRIBUTE_OUT: its place among the attributes, and what the user wrote there, if anything. */
typedef struct {
    int attribute;
    const Expr *expr;
} Destination;

static int find_destinations(const Element *element, Destination *destinations)
{
    const Attribute *attributes = element->node->attributes;
    int count = 0;
    for (int i = 0; attributes[i].name; i++)
        if (attributes[i].kind == ATTRIBUTE_OUT)
            destinations[count++] = (Destination){i, element_get(element, attributes[i].name)};
    return count;
}

/* The node writes the target itself if it can, and otherwise a temporary that a map converts. */
static bool connect_result(Expansion *expansion, ElementTask *task, const Expr *target, const Result *result,
                           Region *out, Region *written)
{
    Context *context = &expansion->context;
    if (!context_check_size(context, task->element->where, &result->shape, type_size(result->type)))
        return false;
    if (!target_region(expansion, target, result, out))
        return false;
    Shape shape = region_shape(out);
    *written = *out;
    if (shape_equal(&shape, &result->shape) && type_equal(out->buffer->type, result->type))
        return true;
    if (!target_fits(out, &result->shape))
        return REFUSE(context, target->where, "<%s> makes the shape %s, but '%s' has the shape %s",
                      task->element->tag, context_shape_text(context, result->shape),
                      context_keep(context, region_text(out)), context_shape_text(context, shape));
    *written = add_temporary(expansion, task, task->element->tag, result->type, &result->shape);
    return add_short_map(expansion, task, task->block->nest, "a", written, NULL, out);
}

static bool build_builtin(Expansion *expansion, ElementTask *task)
{
    Context *context = &expansion->context;
    const NodeType *type = task->element->node;
    AttributeValue values[MAX_SLOTS] = {0};
    int count = 0;
    for (; type->attributes[count].name; count++) {
        const Expr *expr = element_get(task->element, type->attributes[count].name);
        if (expr && !evaluate_attribute(expansion, task, &type->attributes[count], expr, &values[count]))
            return false;
    }
    Destination outs[MAX_RESULTS];
    Result results[MAX_RESULTS] = {0};
    int out_count = find_destinations(task->element, outs);
    for (int i = 0; i < out_count; i++)
        if (outs[i].expr && !target_declared(expansion, outs[i].expr, &results[i]))
            return false;
    Builtin builtin = {type, task->element->where, values};
    if (!type->infer(&builtin, results, context->error))
        return false;
    Region first = {0};
    for (int i = 0; i < out_count; i++) {
        Region region = {0};
        if (outs[i].expr && !connect_result(expansion, task, outs[i].expr, &results[i], &region,
                                            &values[outs[i].attribute].region))
            return false;
        first = first.buffer ? first : region;
    }
    Node *node = add_node(expansion, task, NODE_BUILTIN, &first);
    builtin.values = ARENA_COPY(context->arena, AttributeValue, values, count);
    if (node)
        node->builtin = ARENA_COPY(context->arena, Builtin, &builtin, 1);
    return node != NULL;
}

bool start_builtin(Expansion *expansion, ElementTask *task)
{
    Destination outs[MAX_RESULTS];
    for (int i = 0, count = find_destinations(task->element, outs); i < count; i++)
        if (outs[i].expr && !target_introduce(expansion, task, task->block, outs[i].expr, NULL))
            return false;
    return task_then(task, build_builtin, ROUND_BUILD);
}
