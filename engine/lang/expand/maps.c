/* <map>. */
#include "lang/expand/expansion.h"

static bool find_domain(Expansion *expansion, const Element *element, Result *result, Body *body)
{
    Context *context = &expansion->context;
    const Expr *shape = element_get(element, "shape");
    if (!target_declared(expansion, element_get(element, "out"), result))
        return false;
    if (!body->indices)
        return result->shaped || !shape || (result->shaped = evaluate_shape(context, shape, &result->shape));
    body->domain = result->shape;
    bool found = result->shaped;
    if (!found && !body_infer_domain(body, element->content.expr, shape, &found))
        return false;
    return found || REFUSE(context, element->where,
                           "the shape of '%s' is not known: no buffer is subscripted by all the indices in "
                           "order\nadd shape=\"...\" to the map, or declare the buffer with a shape",
                           element_text(element, "out"));
}

static bool build_map(Expansion *expansion, ElementTask *task)
{
    Context *context = &expansion->context;
    const Element *element = task->element;
    const Expr *border = element_get(element, "border"), *expr = element->content.expr;
    const Expr *interpolation = element_get(element, "interpolation");
    int choice = 0, order = INTERPOLATE_LINEAR;
    if ((border && !evaluate_option(context, border, border_words, "border", &choice)) ||
        (interpolation &&
         !evaluate_option(context, interpolation, interpolation_words, "interpolation", &order)))
        return false;
    const Expr *indices = element_get(element, "index");
    if (indices && !(indices = evaluate_generators(context, indices)))
        return false;
    g_auto(Body) body = {context, indices, .border = (Border)(BORDER_CLAMP + choice),
                         .interpolation = (Interpolation)order};
    Result result;
    Region out;
    if (!find_domain(expansion, element, &result, &body) || !body_compile(&body, expr))
        return false;
    result = (Result){body.result.type, true, result.shaped ? result.shape : body.domain};
    if (!target_region(expansion, element_get(element, "out"), &result, &out))
        return false;
    Stage *stage = body_store(&body, &out, expr->where);
    Node *node = stage ? add_node(expansion, task, NODE_MAP, &out) : NULL;
    if (!node)
        return false;
    node->stage = stage;
    node->text = element->content.text;
    return true;
}

bool start_map(Expansion *expansion, ElementTask *task)
{
    return target_introduce(expansion, task, task->block, element_get(task->element, "out"), NULL) &&
           task_then(task, build_map, ROUND_BUILD);
}
