/* Lists of host numbers, and generators such as "k * k for k in range(n)" on the host. */
#include "lang/expr/evaluate.h"

#include <inttypes.h>

/* A walk through the values of a generator's variables. */
typedef struct Walk Walk;
struct Walk {
    Context *context;
    const Expr *generator;
    bool (*visit)(Walk *walk); /* called with the variables in scope */
    int64_t budget, limit;     /* of values left to try, and of all */

    GPtrArray *items;         /* for visit_item */
    const Function *function; /* for visit_fold, with the next two */
    Quantity total;
    bool started;
};

static bool walk_from(Walk *walk, int clause);

static bool evaluate_static(Context *context, const Expr *expr, Number *result)
{
    Quantity value;
    if (context->probing && !evaluate(context, expr, &value))
        return false;
    return context->probing && value.formula ? evaluate_needs_data(context, expr, "range")
                                             : evaluate_number(context, expr, result);
}

static bool walk_range(Walk *walk, int clause)
{
    Context *context = walk->context;
    const Expr *range = walk->generator->args[clause];
    Symbol variable = {evaluate_word(context, range->name), .ready = true};
    int64_t bounds[3];
    for (int i = 0; i < 3; i++)
        if (!variable.name || !evaluate_static(context, range->args[i], &variable.quantity.number) ||
            !evaluate_integer(context, range->args[i], &bounds[i]))
            return false;
    if (bounds[2] == 0)
        return REFUSE(context, range->args[2]->where, "the step of a range cannot be 0");
    Scope scope = {context->scope, &variable};
    context->scope = &scope;
    bool ok = true;
    for (Wide at = bounds[0]; ok && (bounds[2] > 0 ? at < bounds[1] : at > bounds[1]); at += bounds[2]) {
        variable.quantity = (Quantity){number_int((int64_t)at)};
        ok = walk->budget-- > 0
                 ? walk_from(walk, clause + 1)
                 : REFUSE(context, range->where, "this runs over more values than the limit of %" PRId64,
                          walk->limit);
    }
    context->scope = scope.parent;
    return ok;
}

static bool walk_from(Walk *walk, int clause)
{
    Number holds;
    if (clause == walk->generator->count)
        return walk->visit(walk);
    const Expr *expr = walk->generator->args[clause];
    if (expr->kind == EXPR_RANGE)
        return walk_range(walk, clause);
    return evaluate_static(walk->context, expr, &holds) &&
           (!number_is_true(holds) || walk_from(walk, clause + 1));
}

static bool visit_fold(Walk *walk)
{
    const Expr *item = walk->generator->args[0];
    Quantity pair[2] = {walk->total};
    if (!evaluate(walk->context, item, &pair[1]))
        return false;
    walk->total = pair[1];
    const char *fault =
        walk->started ? quantity_apply(walk->context->arena, walk->function, pair, item->where, &walk->total)
                      : NULL;
    walk->started = true;
    return !fault || REFUSE(walk->context, item->where, "%s", fault);
}

bool evaluate_fold(Context *context, const Expr *call, Quantity *result)
{
    Operation operation = call->function->operation;
    Walk walk = {context,
                 call->args[0],
                 visit_fold,
                 MAX_ELEMENTS,
                 MAX_ELEMENTS,
                 .function = operation == DO_SUM ? function_of(DO_ADD) : call->function,
                 .total = {number_int(operation == DO_SUM   ? 0
                                      : operation == DO_MIN ? INT64_MAX
                                                            : INT64_MIN)}};
    if (!walk_from(&walk, 1))
        return false;
    *result = walk.total;
    /* Only the device knows the type of what was never looked at. */
    return walk.started || !context->probing || evaluate_needs_data(context, call, call->function->name);
}

static Expr *new_expr(Context *context, Expr expr, Expr *const *args, int count)
{
    expr.args = ARENA_COPY(context->scratch, Expr *, args, count);
    expr.count = count;
    return ARENA_COPY(context->scratch, Expr, &expr, 1);
}

static Expr *new_number(Context *context, Number number, Where where)
{
    return ARENA_COPY(context->scratch, Expr, (&(Expr){EXPR_NUMBER, .where = where, .number = number}), 1);
}

/* Adds the generator's item inside a block that names the variables. A word that braces make is spelt out,
 * since it may be a new name. */
static bool visit_item(Walk *walk)
{
    Context *context = walk->context;
    Expr *item = walk->generator->args[0];
    const Scope *scope = context->scope;
    if (item->kind == EXPR_WORD && !item->text && item->args[0]->kind == EXPR_PIECE &&
        expr_is_name(item->args[0]->text)) {
        Expr word = {EXPR_WORD, .where = item->where, .text = evaluate_word(context, item)};
        g_ptr_array_add(walk->items, ARENA_COPY(context->scratch, Expr, &word, 1));
        return word.text != NULL;
    }
    for (int clause = walk->generator->count - 1; clause > 0; clause--) {
        const Expr *range = walk->generator->args[clause];
        if (range->kind != EXPR_RANGE)
            continue;
        Expr *value = new_number(context, scope->symbols->quantity.number, range->where);
        Expr *naming =
            new_expr(context, (Expr){EXPR_NAMING, .where = range->where, .name = range->name}, &value, 1);
        item = new_expr(context, (Expr){EXPR_BLOCK, .where = item->where}, (Expr *[]){naming, item}, 2);
        scope = scope->parent;
    }
    g_ptr_array_add(walk->items, item);
    return true;
}

static bool add_items(Context *context, Expr *arg, const Symbol *list, GPtrArray *items)
{
    if (arg->kind == EXPR_GENERATOR)
        return walk_from(&(Walk){context, arg, visit_item, MAX_ITEMS - (int64_t)items->len, MAX_ITEMS, items},
                         1);
    if (!list)
        g_ptr_array_add(items, arg);
    for (int i = 0; list && i < list->length; i++)
        g_ptr_array_add(items, new_expr(context, (Expr){EXPR_SUBSCRIPT, .where = arg->where},
                                        (Expr *[]){arg, new_number(context, number_int(i), arg->where)}, 2));
    return !list || items->len <= MAX_ITEMS ||
           REFUSE(context, arg->where, "this list is longer than the limit of %d", MAX_ITEMS);
}

static const Expr *write_out(Context *context, const Expr *expr, bool looks_up)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    bool changed = false;
    for (int i = 0; i < expr->count; i++) {
        const Symbol *list = NULL;
        if ((looks_up && !evaluate_list(context, expr->args[i], &list)) ||
            !add_items(context, expr->args[i], list, items))
            return NULL;
        changed |= list || expr->args[i]->kind == EXPR_GENERATOR;
    }
    return changed ? new_expr(context, *expr, (Expr **)items->pdata, (int)items->len) : expr;
}

const Expr *evaluate_items(Context *context, const Expr *list)
{
    return write_out(context, list, true);
}

const Expr *evaluate_generators(Context *context, const Expr *expr)
{
    for (int i = 0; i < expr->count; i++)
        if (expr->args[i]->kind == EXPR_GENERATOR)
            return write_out(context, expr, false);
    return expr;
}

bool evaluate_list(Context *context, const Expr *expr, const Symbol **list)
{
    *list = NULL;
    if (expr->kind == EXPR_WORD && !evaluate_symbol(context, expr, list))
        return false;
    *list = *list && (*list)->kind == SYMBOL_LIST ? *list : NULL;
    return true;
}

bool evaluate_item(Context *context, const Expr *expr, const Symbol *list, Quantity *result)
{
    int64_t index = 0;
    bool was_probing = context->probing;
    if (expr->kind == EXPR_SUBSCRIPT ? expr->count != 2 : list->length != 1)
        return REFUSE(context, expr->where,
                      "'%s' is a list of %d numbers, but one is needed here\npick one, as in %s[0]",
                      list->name, list->length, list->name);
    context->probing = false;
    bool ok = expr->kind != EXPR_SUBSCRIPT || evaluate_integer(context, expr->args[1], &index);
    context->probing = was_probing;
    if (!ok)
        return false;
    if (index < -list->length || index >= list->length)
        return REFUSE(context, expr->where, "the index %" PRId64 " is outside '%s', which has %d number%s",
                      index, list->name, list->length, list->length == 1 ? "" : "s");
    *result = list->parts[index < 0 ? index + list->length : index];
    return true;
}
