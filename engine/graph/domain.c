/* The shape of an indexed map whose output declares none. */
#include "graph/body.h"

#include <string.h>

static bool is_index(const Expr *expr, const Expr *index)
{
    return expr->kind == EXPR_WORD && expr->text && g_strcmp0(expr->text, index->text) == 0;
}

static int count_indices(const Expr *expr, const Expr *indices)
{
    int count = 0;
    for (int i = 0; expr && i < indices->count; i++)
        count += is_index(expr, indices->args[i]);
    for (int i = 0; expr && i < expr->count; i++)
        count += count_indices(expr->args[i], indices);
    return count;
}

/* Whether `index` is added in, as in x, 1 + x or (x - r) + 1. */
static bool adds_index(const Expr *expr, const Expr *index)
{
    bool sum =
        expr->kind == EXPR_CHAIN && expr->args[1]->joint->precedence == function_of(DO_ADD)->precedence;
    for (int i = 0; sum && i < expr->count; i++)
        if ((i == 0 || expr->args[i]->joint->operation == DO_ADD) && adds_index(expr->args[i], index))
            return true;
    return is_index(expr, index);
}

/* Sets axes[k] to the subscript that has index k. Those that have no index, such as a channel, are left out.
 */
static bool follows_indices(const Expr *expr, const Expr *indices, int *axes)
{
    int next = 0;
    for (int i = 1; i < expr->count; i++) {
        int count = count_indices(expr->args[i], indices);
        if (count > 1 ||
            (count == 1 && (next == indices->count || !adds_index(expr->args[i], indices->args[next]))))
            return false;
        if (count == 1)
            axes[next++] = i - 1;
    }
    return next == indices->count;
}

static bool take_domain(Body *body, const Expr *expr, const int *axes, bool *found)
{
    const Expr *base = expr->args[0];
    const Symbol *member = NULL;
    Region region;
    if (base->kind == EXPR_FIELD && !evaluate_symbol(body->context, base, &member))
        return false;
    if (!evaluate_region(body->context, base->kind == EXPR_FIELD && !member ? base->args[0] : base, &region))
        return false;
    Shape shape = region_shape(&region);
    *found = true;
    /* A wrong number of subscripts is reported when the body is compiled. */
    for (body->domain.rank = 0; body->domain.rank < body->indices->count; body->domain.rank++)
        body->domain.dims[body->domain.rank] = shape.dims[MIN(axes[body->domain.rank], MAX_RANK - 1)];
    return true;
}

bool body_infer_domain(Body *body, const Expr *expr, bool *found)
{
    int axes[MAX_RANK];
    if (body->indices->count > MAX_RANK)
        return REFUSE(body->context, body->indices->where, "%d axes are more than the limit of %d",
                      body->indices->count, MAX_RANK);
    bool samples = expr->kind == EXPR_CALL && expr->function == function_of(DO_SAMPLE) && expr->count > 0;
    if ((samples || expr->kind == EXPR_SUBSCRIPT) &&
        (expr->args[0]->kind == EXPR_WORD || count_indices(expr->args[0], body->indices) == 0) &&
        follows_indices(expr, body->indices, axes))
        return take_domain(body, expr, axes, found);
    for (int i = 0; i < expr->count && !*found; i++)
        if (expr->args[i] && !body_infer_domain(body, expr->args[i], found))
            return false;
    return true;
}
