/* The global size, local size and offset of a <kernel>. */
#include "lang/expand/expansion.h"

#include <inttypes.h>

/* The sizes of a launch that read data, in the order of their variables. */
typedef struct {
    const Expr *exprs[9];
    const char *attributes[9];
    int count, depth;
} Given;

/* Sets *dims from `global`, which comes first. */
static bool evaluate_sizes(Context *context, const Element *element, const char *what, int *dims,
                           Quantity *sizes, Given *given)
{
    const Expr *list = element_get(element, what);
    if (!list)
        return true;
    if (!(list = evaluate_items(context, list)))
        return false;
    if (list->count < 1 || list->count > 3)
        return REFUSE(context, list->where, "%s takes 1, 2 or 3 sizes, not %d", what, list->count);
    if (*dims && list->count != *dims)
        return REFUSE(context, list->where, "%s has %d size%s, but global has %d", what, list->count,
                      list->count == 1 ? "" : "s", *dims);
    *dims = list->count;
    for (int i = 0; i < list->count; i++) {
        const Expr *expr = list->args[i];
        Extremes extremes;
        bool on_device;
        if (!evaluate_if_host(context, expr, &sizes[i], &on_device) ||
            (!on_device && !evaluate_whole(context, expr, &sizes[i], &extremes)))
            return false;
        if (on_device) {
            int depth = given->depth + given->count;
            const char *name = expr->kind == EXPR_WORD && expr->text ? expr->text : "from data";
            sizes[i] =
                (Quantity){.formula = formula_open_variable(context->arena, name, depth, depth, INT64_MAX)};
            given->attributes[given->count] = what;
            given->exprs[given->count++] = expr;
        } else if (extremes.least < 0 && !context_may_skip(context, sizes[i])) {
            return REFUSE(context, expr->where, "%s cannot be negative, but it is %" PRId64, what,
                          extremes.least);
        }
    }
    return true;
}

static bool add_given(Expansion *expansion, ElementTask *task, const Given *given, Kernel *kernel)
{
    if (given->count > 0)
        kernel->given =
            add_temporary(expansion, task, "sizes", type_of(SCALAR_LONG), &(Shape){1, {given->count}});
    kernel->depth = given->depth;
    for (int i = 0; i < given->count; i++) {
        Region size = region_pick(expansion->context.arena, &kernel->given, 0, i);
        if (!add_integer_to(expansion, task, given->exprs[i], given->attributes[i], &size, NULL))
            return false;
    }
    return true;
}

static Quantity checked_size(Expansion *expansion, const ElementTask *task, Quantity size, const char *what,
                             int64_t least)
{
    Context *context = &expansion->context;
    return quantity_checked(
        context->arena, size, (Extremes){least, INT64_C(1) << 61},
        arena_printf(context->scratch, "the %s size of %s", what, task_label(expansion, task)),
        task->element->where);
}

bool evaluate_launch(Expansion *expansion, ElementTask *task, Kernel *kernel)
{
    Context *context = &expansion->context;
    const Element *element = task->element;
    Quantity local[3] = {0};
    Given given = {.depth = nest_depth(task->block->nest)};
    if (!evaluate_sizes(context, element, "global", &kernel->dims, kernel->global, &given) ||
        !evaluate_sizes(context, element, "offset", &kernel->dims, kernel->offset, &given))
        return false;
    kernel->assumed_sizes = take_assumed(context, task);
    if (!evaluate_sizes(context, element, "local", &kernel->dims, local, &given))
        return false;
    kernel->assumed_local = context->assumed;
    kernel->assumed_sizes |= context->assumed;
    Shape items = {kernel->dims};
    bool varies = given.count > 0;
    for (int i = 0; i < kernel->dims; i++) {
        kernel->local[i] = local[i].formula ? 1 : local[i].number.i;
        if ((kernel->local[i] == 0) != (kernel->local[0] == 0))
            return REFUSE(context, element_get(element, "local")->where,
                          "local cannot have a size of 0 beside others");
        if (local[i].formula)
            kernel->local_formulas[i] = checked_size(expansion, task, local[i], "local", 1).formula;
        varies |= local[i].formula != NULL;
        items.dims[i] = MAX(kernel->global[i].number.i, 0);
    }
    for (int i = 0; varies && i < kernel->dims; i++)
        kernel->global[i] = checked_size(expansion, task, kernel->global[i], "global", 0);
    size_t count;
    return shape_bytes(&items, 1, &count) ? add_given(expansion, task, &given, kernel)
                                          : REFUSE(context, element_get(element, "global")->where,
                                                   "global is too large: the limit is 2^62 work-items");
}
