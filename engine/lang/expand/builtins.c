/* The built-in nodes, through their descriptors. */
#include "lang/expand/expansion.h"

static bool evaluate_attribute(Context *context, const Attribute *attribute, const Expr *expr,
                               AttributeValue *value)
{
    Extremes extremes;
    value->present = true;
    switch (attribute->kind) {
    case ATTRIBUTE_IN: return evaluate_region(context, expr, &value->region);
    case ATTRIBUTE_OUT: return true;
    case ATTRIBUTE_NUMBER:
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

static int out_attribute(const NodeType *type)
{
    int i = 0;
    while (type->attributes[i].kind != ATTRIBUTE_OUT)
        i++;
    return i;
}

/* The node writes the target itself if it can, and otherwise a temporary that a map converts. */
static bool connect_result(Expansion *expansion, Task *task, const Expr *target, const Result *result,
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

static bool build_builtin(Expansion *expansion, Task *task)
{
    Context *context = &expansion->context;
    const NodeType *type = task->element->node;
    AttributeValue values[MAX_SLOTS] = {0};
    int count = 0, out = out_attribute(type);
    for (; type->attributes[count].name; count++) {
        const Expr *expr = element_get(task->element, type->attributes[count].name);
        if (expr && !evaluate_attribute(context, &type->attributes[count], expr, &values[count]))
            return false;
    }
    const Expr *target = element_get(task->element, type->attributes[out].name);
    Builtin builtin = {type, task->element->where, values};
    Result result;
    Region region;
    if (!target_declared(expansion, target, &result) || !type->infer(&builtin, &result, context->error) ||
        !connect_result(expansion, task, target, &result, &region, &values[out].region))
        return false;
    Node *node = add_node(expansion, task, NODE_BUILTIN, &region);
    builtin.values = ARENA_COPY(context->arena, AttributeValue, values, count);
    if (node)
        node->builtin = ARENA_COPY(context->arena, Builtin, &builtin, 1);
    return node != NULL;
}

bool start_builtin(Expansion *expansion, Task *task)
{
    const NodeType *type = task->element->node;
    const Expr *target = element_get(task->element, type->attributes[out_attribute(type)].name);
    return target_introduce(expansion, task, task->block, target, NULL) &&
           task_then(task, build_builtin, ROUND_BUILD);
}
