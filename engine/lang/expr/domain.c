/* The shape of an indexed map whose output declares none. */
#include "lang/expr/body.h"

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

/* Sets axes[k] to the subscript that has index k. Those that have no index, such as a channel, are left
 * out. */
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

static bool source_shape(Context *context, const Expr *base, Shape *shape)
{
    const Symbol *member = NULL;
    Region region;
    if ((base->kind == EXPR_FIELD && !evaluate_symbol(context, base, &member)) ||
        !evaluate_region_for(context, base->kind == EXPR_FIELD && !member ? base->args[0] : base,
                             REGION_MEASURED, &region))
        return false;
    *shape = region_shape(&region);
    return true;
}

/* Whether an array is given by its name, perhaps with a field, so that its shape depends on no sum's
 * variable. */
static bool is_named(const Expr *array)
{
    return array->kind == EXPR_FIELD ? is_named(array->args[0]) : array->kind == EXPR_WORD;
}

/* The first read that follows `indices`; or if that is NULL, the first that ends with "...". */
static const Expr *find_kind(const Expr *expr, ExprKind kind, const Expr *indices, bool in_sum, int *axes)
{
    bool samples = expr->kind == EXPR_CALL && expr->function == function_of(DO_SAMPLE) && expr->count > 0;
    if (expr->kind == kind && (samples || kind == EXPR_SUBSCRIPT) && (!in_sum || is_named(expr->args[0])) &&
        (!indices ? expr_is_open(expr)
                  : (expr->args[0]->kind == EXPR_WORD || count_indices(expr->args[0], indices) == 0) &&
                        follows_indices(expr, indices, axes)))
        return expr;
    const Expr *read = NULL;
    for (int i = 0; i < expr->count && !read; i++)
        read = expr->args[i] ? find_kind(expr->args[i], kind, indices, in_sum || expr_is_fold(expr), axes)
                             : NULL;
    return read;
}

/* A sample counts only where no subscript does. */
static const Expr *find_read(const Expr *expr, const Expr *indices, int *axes)
{
    const Expr *read = find_kind(expr, EXPR_SUBSCRIPT, indices, false, axes);
    return read ? read : find_kind(expr, EXPR_CALL, indices, false, axes);
}

/* The first read inside a sum that has `index` alone as a subscript, and the axis of that. */
static const Expr *find_summed(const Expr *expr, const Expr *index, bool in_sum, int *axis)
{
    for (int i = 1; in_sum && expr->kind == EXPR_SUBSCRIPT && is_named(expr->args[0]) && i < expr->count;
         i++) {
        *axis = i - 1;
        if (is_index(expr->args[i], index))
            return expr;
    }
    const Expr *read = NULL;
    for (int i = 0; i < expr->count && !read; i++)
        read = expr->args[i] ? find_summed(expr->args[i], index, in_sum || expr_is_fold(expr), axis) : NULL;
    return read;
}

static bool infer_named_axes(Body *body, const Expr *expr, bool *found)
{
    Expr named = *body->indices;
    named.count -= expr_is_open(&named);
    if (!context_check_rank(body->context, named.where, named.count))
        return false;
    int axes[MAX_RANK];
    const Expr *read = named.count ? find_read(expr, &named, axes) : NULL;
    for (body->domain.rank = 0; body->domain.rank < named.count; body->domain.rank++) {
        int *axis = &axes[body->domain.rank];
        const Expr *source = read ? read : find_summed(expr, named.args[body->domain.rank], false, axis);
        Shape shape;
        *found = source != NULL;
        if (!source || !source_shape(body->context, source->args[0], &shape))
            return !source;
        /* A wrong number of subscripts is reported when the body is compiled. */
        body->domain.dims[body->domain.rank] = shape.dims[MIN(*axis, MAX_RANK - 1)];
    }
    return true;
}

bool body_infer_domain(Body *body, const Expr *expr, const Expr *shape, bool *found)
{
    Expr leading = shape ? *shape : (Expr){0};
    leading.count -= expr_is_open(&leading);
    *found = true;
    if (!(shape ? evaluate_shape(body->context, &leading, &body->domain)
                : infer_named_axes(body, expr, found)))
        return false;
    const Expr *read =
        expr_is_open(body->indices) && (!shape || expr_is_open(shape)) ? find_read(expr, NULL, NULL) : NULL;
    Shape rest = {0};
    if (read && !source_shape(body->context, read->args[0], &rest))
        return false;
    for (int axis = read ? read->count - 2 : 0; axis < rest.rank && body->domain.rank < MAX_RANK; axis++)
        body->domain.dims[body->domain.rank++] = rest.dims[axis];
    return context_check_size(body->context, expr->where, &body->domain, 1);
}
