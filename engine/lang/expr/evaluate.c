#include "lang/expr/evaluate.h"

#include <inttypes.h>

static bool apply(Context *context, const Function *function, const Quantity *args, Where where,
                  Quantity *result)
{
    const char *fault = quantity_apply(context->arena, function, args, where, result);
    return !fault || REFUSE(context, where, "%s", fault);
}

bool evaluate_needs_data(Context *context, const Expr *expr, const char *what)
{
    context->needs_data = context->probing;
    return !context->probing &&
           REFUSE(context, expr->where,
                  "'%s' is only known on the device, but this value is needed before the graph runs\n"
                  "sizes and regions may use params, dimensions, lets, size(b) and dim(b, axis); "
                  "to look values up, use <map index=\"i\">table[a[i]]</map>",
                  what);
}

static bool evaluate_name(Context *context, const Expr *expr, const Symbol *symbol, Quantity *result)
{
    if (symbol->kind == SYMBOL_ARRAY || symbol->kind == SYMBOL_LOCAL)
        return evaluate_needs_data(context, expr, symbol->name);
    if (symbol->kind == SYMBOL_LIST)
        return evaluate_item(context, expr, symbol, result);
    if (symbol->kind != SYMBOL_NUMBER)
        return REFUSE(context, expr->where, "'%s' is not a number\nwrite {%s} to put its text in place",
                      symbol->name, symbol->name);
    if (symbol_parts(symbol) != &symbol->quantity)
        return context->probing ? evaluate_needs_data(context, expr, symbol->name)
                                : REFUSE(context, expr->where, "'%s' is a %s, but one number is needed here",
                                         symbol->name, type_name(symbol->type));
    *result = symbol->quantity;
    return true;
}

/* A field of a param or an element of a buffer. */
static bool evaluate_part(Context *context, const Expr *expr, Quantity *result)
{
    const Symbol *symbol;
    Member member;
    if (!evaluate_symbol(context, expr->args[0], &symbol))
        return false;
    if (expr->kind == EXPR_SUBSCRIPT && symbol && symbol->kind == SYMBOL_LIST)
        return evaluate_item(context, expr, symbol, result);
    if (expr->kind == EXPR_FIELD && symbol && symbol->kind == SYMBOL_NUMBER && symbol->type.kind) {
        if (!evaluate_member(context, expr, symbol->type, &member))
            return false;
        *result = symbol_parts(symbol)[member.swizzled ? member.lanes[0] : member.first];
        return (type_is_scalar(member.type) && member.count == 1) ||
               evaluate_needs_data(context, expr, symbol->name);
    }
    return evaluate(context, expr->args[0], result) &&
           REFUSE(context, expr->where, "a number has no %s",
                  expr->kind == EXPR_FIELD ? "fields" : "subscripts");
}

static bool is_settled(Operation operation, Quantity left)
{
    return !left.formula && number_is_true(left.number) == (operation == DO_OR);
}

static bool evaluate_chain(Context *context, const Expr *chain, Quantity *result)
{
    Quantity pair[2];
    if (!evaluate(context, chain->args[0], &pair[0]))
        return false;
    *result = pair[0];
    for (int i = 1; i < chain->count; i++) {
        const Expr *arg = chain->args[i];
        bool compares = function_compares(arg->joint), chained = compares && i > 1;
        Operation logic = chained ? DO_AND : arg->joint->operation;
        if ((logic == DO_AND || logic == DO_OR) && is_settled(logic, *result))
            break;
        Quantity both[2] = {*result};
        if (!evaluate(context, arg, &pair[1]) || !apply(context, arg->joint, pair, arg->joint_where, result))
            return false;
        both[1] = *result;
        if (chained && !apply(context, function_of(DO_AND), both, arg->joint_where, result))
            return false;
        pair[0] = compares ? pair[1] : *result;
    }
    return true;
}

static void name_number(Context *context, const char *name, Quantity value)
{
    Symbol symbol = {name, .ready = true, .quantity = value};
    scope_add(context->scope, context->scratch, ARENA_COPY(context->scratch, Symbol, &symbol, 1));
}

static bool evaluate_block(Context *context, const Expr *block, Quantity *result)
{
    Scope scope = {.parent = context->scope};
    context->scope = &scope;
    bool ok = true;
    for (int i = 0; ok && i < block->count - 1; i++) {
        const char *name = evaluate_word(context, block->args[i]->name);
        ok = name && evaluate(context, block->args[i]->args[0], result);
        if (ok)
            name_number(context, name, *result);
    }
    ok = ok && evaluate(context, block->args[block->count - 1], result);
    context->scope = scope.parent;
    return ok;
}

static bool evaluate_definition(Context *context, const Function *function, const Quantity *args, Where where,
                                Quantity *result)
{
    static const char *const names[] = {"a", "b", "c"};
    Scope *outer = context->scope, scope = {0};
    context->scope = &scope;
    for (int i = 0; i < MIN(function->arity, 3); i++)
        name_number(context, names[i], args[i]);
    const Expr *body = expr_parse(context->scratch, function->definition, SYNTAX_VALUE,
                                  (Cursor){.where = where}, context->error);
    bool ok = body && evaluate(context, body, result);
    context->scope = outer;
    return ok;
}

static bool evaluate_size(Context *context, const Expr *call, Operation operation, Quantity *result)
{
    Region region;
    int64_t axis = 0;
    const Symbol *list;
    if (!evaluate_list(context, call->args[0], &list))
        return false;
    if ((!list && !evaluate_region_for(context, call->args[0], REGION_MEASURED, &region)) ||
        (operation == DO_DIM && !evaluate_integer(context, call->args[1], &axis)))
        return false;
    Shape shape = list ? (Shape){1, {list->length}} : region_shape(&region);
    if (operation == DO_DIM && (axis < -shape.rank || axis >= shape.rank))
        return REFUSE(context, call->args[1]->where,
                      "there is no axis %" PRId64 " in '%s', whose shape is %s", axis,
                      list ? list->name : region.buffer->name, context_shape_text(context, shape));
    *result = (Quantity){number_int(operation == DO_SIZE   ? shape_count(&shape)
                                    : operation == DO_RANK ? shape.rank
                                    : operation == DO_IS_COMPLEX
                                        ? !list && region.buffer->type.kind == TYPE_COMPLEX
                                        : shape.dims[axis < 0 ? axis + shape.rank : axis])};
    return true;
}

static bool evaluate_call(Context *context, const Expr *call, Quantity *result)
{
    const Function *function;
    Type type;
    if (!evaluate_callee(context, call, &function, &type))
        return false;
    if (!function)
        return evaluate_needs_data(context, call, type_name(type));
    Operation operation = function->operation;
    if (expr_is_fold(call))
        return evaluate_fold(context, call, result);
    if (operation >= DO_SIZE && operation <= DO_IS_COMPLEX)
        return evaluate_size(context, call, operation, result);
    if (operation == DO_TYPE)
        return REFUSE(context, call->where,
                      "type() gives a type, not a number\nuse it as in type=\"{type(a)}\"");
    if (!function_is_computable(function) && !function->definition)
        return evaluate_needs_data(context, call, function->name);

    Quantity args[3] = {0};
    for (int i = 0; i < function->arity; i++) {
        if (!evaluate(context, call->args[i], &args[i]))
            return false;
        if (operation == DO_WHERE && !args[0].formula)
            return evaluate(context, call->args[number_is_true(args[0].number) ? 1 : 2], result);
    }
    if (!function_is_computable(function))
        return evaluate_definition(context, function, args, call->where, result);
    bool ok = apply(context, function, args, call->where, result);
    for (int i = function->arity; ok && i < call->count; i++) {
        args[0] = *result;
        ok =
            evaluate(context, call->args[i], &args[1]) && apply(context, function, args, call->where, result);
    }
    return ok;
}

bool evaluate(Context *context, const Expr *expr, Quantity *result)
{
    const Symbol *symbol;
    *result = (Quantity){expr->number};
    if (!evaluate_symbol(context, expr, &symbol))
        return false;
    if (symbol)
        return evaluate_name(context, expr, symbol, result);
    switch (expr->kind) {
    case EXPR_NUMBER: return true;
    case EXPR_CHAIN: return evaluate_chain(context, expr, result);
    case EXPR_CALL: return evaluate_call(context, expr, result);
    case EXPR_BLOCK: return evaluate_block(context, expr, result);
    case EXPR_FIELD:
    case EXPR_SUBSCRIPT: return evaluate_part(context, expr, result);
    case EXPR_IMAGINARY: return evaluate_needs_data(context, expr, "j");
    default: return REFUSE(context, expr->where, "a number is needed here");
    }
}

bool evaluate_if_host(Context *context, const Expr *expr, Quantity *result, bool *on_device)
{
    bool was_probing = context->probing;
    context->probing = true;
    bool ok = evaluate(context, expr, result);
    *on_device = context->needs_data;
    context->probing = was_probing;
    context->needs_data = false;
    return ok || *on_device;
}

static bool require_whole(Context *context, const Expr *expr, Number number, int64_t *result)
{
    char digits[NUMBER_TEXT_SIZE];
    if (number_whole(number, result))
        return true;
    number_text(number, SCALAR_DOUBLE, digits);
    if (*result == INT64_MAX || *result == INT64_MIN)
        return REFUSE(context, expr->where, "%s does not fit in 64 bits", digits);
    return REFUSE(context, expr->where,
                  "a whole number is needed here, but the value is %s\ndivide with // or ceil_div", digits);
}

bool evaluate_whole(Context *context, const Expr *expr, Quantity *result, Extremes *extremes)
{
    if (!evaluate(context, expr, result))
        return false;
    if (result->formula) {
        Quantity value = *result;
        return formula_extremes(value.formula, extremes, context->error) &&
               (!formula_is_fractional(value.formula) ||
                apply(context, function_find("long"), &value, expr->where, result));
    }
    int64_t whole;
    if (!require_whole(context, expr, result->number, &whole))
        return false;
    result->number = number_int(whole);
    *extremes = (Extremes){whole, whole};
    return true;
}

bool evaluate_number(Context *context, const Expr *expr, Number *result)
{
    Quantity quantity;
    if (!evaluate(context, expr, &quantity))
        return false;
    *result = quantity.number;
    return !quantity.formula ||
           REFUSE(context, expr->where,
                  "this value must be the same at every step of the <repeat>, but it is %s\n"
                  "a loop is compiled once; <for> makes a separate copy for each value",
                  formula_text(quantity.formula));
}

bool evaluate_integer(Context *context, const Expr *expr, int64_t *result)
{
    Number number;
    return evaluate_number(context, expr, &number) && require_whole(context, expr, number, result);
}

bool evaluate_integers(Context *context, const Expr *list, Shape *integers)
{
    *integers = (Shape){0};
    if (!(list = evaluate_items(context, list)) || !context_check_rank(context, list->where, list->count))
        return false;
    for (; integers->rank < list->count; integers->rank++)
        if (!evaluate_integer(context, list->args[integers->rank], &integers->dims[integers->rank]))
            return false;
    return true;
}

bool evaluate_shape(Context *context, const Expr *list, Shape *shape)
{
    if (!(list = evaluate_items(context, list)) || !evaluate_integers(context, list, shape))
        return false;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] < 0)
            return REFUSE(context, list->args[axis]->where,
                          "a size cannot be negative, but this one is %" PRId64, shape->dims[axis]);
    return context_check_size(context, list->where, shape, 1);
}
