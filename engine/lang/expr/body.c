#include "lang/expr/body.h"

#include <string.h>

void body_name(Body *body, const char *name, const Value *value)
{
    Symbol *symbol = ARENA_NEW(body->code.arena, Symbol, 1);
    *symbol = (Symbol){name, .kind = SYMBOL_LOCAL, .ready = true,
                       .value = ARENA_COPY(body->code.arena, Value, value, 1), .owner = body};
    /* One that the host knows may also serve in slices and braces. */
    if (type_is_scalar(value->type) && value->count == 1 && value->parts[0]->known) {
        symbol->kind = SYMBOL_NUMBER;
        symbol->quantity = value->parts[0]->value;
    }
    scope_add(body->context->scope, body->code.arena, symbol);
}

static Value host_value(Body *body, const char *name, Quantity quantity, Type type)
{
    Extremes extremes;
    Term *term = term_host(&body->code, name, quantity, type);
    if (quantity.formula && term->type == SCALAR_INT && formula_extremes(quantity.formula, &extremes, NULL)) {
        term->least = extremes.least;
        term->most = MAX(extremes.least, extremes.most);
    }
    return !type.kind || type.scalar == SCALAR_INT ? value_elastic(body, term) : value_of(body, term);
}

static bool compile_symbol(Body *body, const Symbol *symbol, Where where, Value *value)
{
    if (symbol->kind == SYMBOL_LOCAL && symbol->owner != body)
        return REFUSE(
            body->context, where,
            "a slice starts at one place for the whole map, so it cannot use '%s'\nuse subscripts, as in "
            "sum(a[x + k] for k in range(3))",
            symbol->name);
    if (symbol->value && symbol->owner == body) {
        *value = *symbol->value;
    } else if (symbol->kind == SYMBOL_ARRAY) {
        *value = (Value){symbol->region.buffer->type, .count = 1, .region = symbol->region};
    } else if (symbol->kind != SYMBOL_NUMBER) {
        return REFUSE(body->context, where, "'%s' is not a number\nwrite {%s} to put its text in place",
                      symbol->name, symbol->name);
    } else if (!symbol->type.kind) {
        const char *name = symbol->name                            ? symbol->name
                           : symbol->differs && !body->in_exponent ? "braces"
                                                                   : NULL;
        *value = host_value(body, symbol->constant ? NULL : name, symbol->quantity, symbol->type);
    } else {
        *value = value_new(body, symbol->type);
        for (int i = 0, count = type_part_count(symbol->type); i < count; i++)
            value->parts[i] = term_host(&body->code,
                                        count == 1 ? symbol->name
                                                   : arena_printf(body->code.arena, "%s_%d", symbol->name, i),
                                        symbol_parts(symbol)[i], type_of(type_part(symbol->type, i).scalar));
        value->elastic = symbol->type.kind == TYPE_NUMBER && symbol->type.scalar == SCALAR_INT;
    }
    return true;
}

static bool compile_chain(Body *body, const Expr *chain, Value *value)
{
    Value pair[2];
    if (!body_value(body, chain->args[0], &pair[0]))
        return false;
    *value = pair[0];
    for (int i = 1; i < chain->count; i++) {
        const Expr *arg = chain->args[i];
        bool compares = function_compares(arg->joint);
        Value both[2] = {*value};
        if (!body_value(body, arg, &pair[1]) || !value_apply(body, arg->joint, pair, arg->joint_where, value))
            return false;
        both[1] = *value;
        if (compares && i > 1 && !value_apply(body, function_of(DO_AND), both, arg->joint_where, value))
            return false;
        pair[0] = compares ? pair[1] : *value;
    }
    return true;
}

static bool compile_block(Body *body, const Expr *block, Value *value)
{
    Scope scope = {.parent = body->context->scope};
    body->context->scope = &scope;
    bool ok = true;
    for (int i = 0; ok && i < block->count - 1; i++) {
        const char *name = evaluate_word(body->context, block->args[i]->name);
        ok = name && body_value(body, block->args[i]->args[0], value);
        if (ok)
            body_name(body, name, value);
    }
    ok = ok && body_value(body, block->args[block->count - 1], value);
    body->context->scope = scope.parent;
    return ok;
}

static bool compile_item(Body *body, const Expr *expr, const Symbol *list, Value *value)
{
    Quantity item;
    if (!evaluate_item(body->context, expr, list, &item))
        return false;
    *value = host_value(body, list->name, item, list->type);
    return true;
}

static bool compile_size(Body *body, const Expr *call, Value *value)
{
    Quantity size;
    if (!evaluate(body->context, call, &size))
        return false;
    *value = host_value(body, "size", size, (Type){0});
    return true;
}

static bool compile_call(Body *body, const Expr *call, Value *value)
{
    const Function *function;
    Type type;
    if (!evaluate_callee(body->context, call, &function, &type))
        return false;
    Operation operation = function ? function->operation : DO_CAST;
    if (operation >= DO_SIZE && operation <= DO_TYPE)
        return compile_size(body, call, value);
    if (expr_is_fold(call))
        return value_fold(body, call, value);
    if ((operation == DO_SAMPLE || !function) && !(call = evaluate_generators(body->context, call)))
        return false;
    if (operation == DO_SAMPLE)
        return read_sample(body, call, value);

    Value *args = ARENA_NEW(body->code.arena, Value, call->count);
    for (int i = 0; i < call->count; i++) {
        bool in_exponent = body->in_exponent;
        body->in_exponent |= operation == DO_POWER && i == 1;
        bool ok = body_value(body, call->args[i], &args[i]);
        body->in_exponent = in_exponent;
        if (!ok)
            return false;
    }
    /* A position that the host chooses stays a straight line. */
    if (operation == DO_WHERE && body->positioning && type_is_scalar(args->type) && args->parts[0]->known &&
        type_equal(args[1].type, args[2].type)) {
        *value = args[number_is_true(args->parts[0]->value.number) ? 1 : 2];
        return true;
    }
    if (operation == DO_CAST)
        return value_construct(body, type, args, call->count, call->where, value);
    if (operation == DO_BITCAST)
        return value_reinterpret(body, type, args, call->where, value);
    for (int first = 0; first + function->arity <= call->count; first++) {
        if (!value_apply(body, function, args + first, call->where, value))
            return false;
        args[first + function->arity - 1] = *value;
    }
    return true;
}

/* In p.mass[i] the subscript belongs to p, so the field waits until p has been read. */
static bool compile_field(Body *body, const Expr *expr, Value *value)
{
    Member member;
    if (!body_place(body, expr->args[0], value))
        return false;
    if (!value->parts && !value->field && value->region.rank > 0) {
        if (!evaluate_member(body->context, expr, value->type, &member))
            return false;
        if (body->indices || member.count == 1) {
            value->field = expr;
            return true;
        }
    }
    return read_whole(body, expr->where, value) && value_pick(body, expr, value);
}

/* An index does not hide an array of its name where only the array makes sense, as in x[y, x]. */
static bool compile_subscripted(Body *body, const Expr *expr, Value *value)
{
    Context *context = body->context;
    Scope *own = context->scope;
    const Expr *base = expr->args[0];
    const Symbol *local = base->kind == EXPR_WORD && base->text ? scope_find(own, base->text) : NULL, *list;
    if (local && local->value && type_is_scalar(local->value->type) && local->value->count == 1 &&
        scope_find(body->outside, base->text))
        context->scope = body->outside;
    bool ok = evaluate_list(context, base, &list) && (list || body_place(body, base, value));
    context->scope = own;
    if (ok && list)
        return compile_item(body, expr, list, value);
    return ok && (expr = evaluate_generators(context, expr)) && read_subscripted(body, expr, value);
}

bool body_place(Body *body, const Expr *expr, Value *value)
{
    const Symbol *symbol;
    if (body->code.terms->len > MAX_OPERATIONS)
        return REFUSE(body->context, expr->where,
                      "this map has more operations than the limit of %d\nsplit it into several",
                      MAX_OPERATIONS);
    if (!evaluate_symbol(body->context, expr, &symbol))
        return false;
    if (symbol)
        return symbol->kind == SYMBOL_LIST ? compile_item(body, expr, symbol, value)
                                           : compile_symbol(body, symbol, expr->where, value);
    switch (expr->kind) {
    case EXPR_NUMBER: *value = host_value(body, NULL, (Quantity){expr->number}, (Type){0}); return true;
    case EXPR_IMAGINARY:
        *value = value_new(body, type_parse("cfloat"));
        for (int i = 0; i < 2; i++)
            value->parts[i] = term_host(
                &body->code, NULL, (Quantity){number_float(i * number_as_double(expr->number))}, (Type){0});
        return true;
    case EXPR_CHAIN: return compile_chain(body, expr, value);
    case EXPR_CALL: return compile_call(body, expr, value);
    case EXPR_FIELD: return compile_field(body, expr, value);
    case EXPR_SUBSCRIPT: return compile_subscripted(body, expr, value);
    case EXPR_BLOCK: return compile_block(body, expr, value);
    default: return REFUSE(body->context, expr->where, "a number is needed here");
    }
}

bool body_value(Body *body, const Expr *expr, Value *value)
{
    bool subscripting = body->subscripting;
    body->subscripting &= expr->kind == EXPR_CHAIN;
    bool ok = body_place(body, expr, value) && read_whole(body, expr->where, value);
    body->subscripting = subscripting;

    /* A whole number such as n / 2 is good in a subscript, as it is in a region. */
    int64_t whole;
    const Term *term = ok && subscripting && type_is_scalar(value->type) ? value->parts[0] : NULL;
    if (term && term->weak && term->known && number_whole(term->value.number, &whole))
        *value = host_value(body, term->name, (Quantity){number_int(whole)}, (Type){0});
    return ok;
}

bool body_position(Body *body, const Expr *expr, const char *what, Value *value)
{
    bool was_subscripting = body->subscripting, was_positioning = body->positioning;
    body->subscripting = body->positioning = true;
    bool ok = body_value(body, expr, value);
    body->subscripting = was_subscripting;
    body->positioning = was_positioning;
    return ok &&
           ((type_is_scalar(value->type) && value->count == 1 && !scalar_is_float(value->type.scalar)) ||
            REFUSE(body->context, expr->where,
                   "%s must be an integer, but this is a %s\ndivide with //, convert with int(x), or "
                   "interpolate with sample(a, y, x)",
                   what, type_name(value->type)));
}

bool body_define(Body *body, const char *text, const Value *args, int count, Where where, Value *value)
{
    static const char *const names[] = {"a", "b", "c"};
    Context *context = body->context;
    Scope *outer = context->scope, scope = {0};
    bool subscripting = body->subscripting;
    body->subscripting = false;
    context->scope = &scope;
    for (int i = 0; i < MIN(count, 3); i++)
        body_name(body, names[i], &args[i]);
    const Expr *expr =
        expr_parse(body->code.arena, text, SYNTAX_VALUE, (Cursor){.where = where}, context->error);
    bool ok = expr && body_value(body, expr, value);
    context->scope = outer;
    body->subscripting = subscripting;
    return ok;
}

static bool name_indices(Body *body)
{
    const Expr *indices = body->indices;
    int count = indices->count - expr_is_open(indices);
    if (expr_is_open(indices) ? count > body->domain.rank : count != body->domain.rank)
        return REFUSE(body->context, indices->where, "index names %d %s, but the output has the shape %s",
                      count, count == 1 ? "axis" : "axes", context_shape_text(body->context, body->domain));
    for (int axis = 0; axis < count; axis++) {
        const Expr *word = indices->args[axis];
        if (word->kind != EXPR_WORD || !word->text)
            return REFUSE(body->context, word->where, "index lists plain names, as in index=\"y, x\"");
        if (scope_own(body->context->scope, word->text))
            return REFUSE(body->context, word->where, "two indices are both named '%s'", word->text);
        Value index =
            value_of(body, term_index(&body->code, axis, body->domain.dims[axis], body->index_type));
        index.elastic = body->index_type == SCALAR_INT;
        body_name(body, word->text, &index);
    }
    return true;
}

static bool attempt(Body *body, const Expr *expr, Scalar index_type)
{
    Scope scope = {.parent = body->context->scope};
    body_clear(body);
    code_init(&body->code);
    body->index_type = index_type;
    body->outside = scope.parent;
    body->context->scope = &scope;
    bool ok = (!body->indices || name_indices(body)) && body_value(body, expr, &body->result);
    body->context->scope = scope.parent;
    return ok;
}

static bool reads_long_axis(const Body *body)
{
    FOR_EACH (Read, read, body->code.reads)
        for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
            if (read->values[axis] && read->region.box[axis].hi - read->region.box[axis].lo > INT32_MAX)
                return true;
    return false;
}

bool body_compile(Body *body, const Expr *expr)
{
    bool wide = body->indices && shape_count(&body->domain) > INT32_MAX;
    if (!attempt(body, expr, wide ? SCALAR_LONG : SCALAR_INT))
        return false;
    return wide || !reads_long_axis(body) || attempt(body, expr, SCALAR_LONG);
}

static bool check_single(Body *body, const char *what, Where where)
{
    if (shape_count(&body->domain) != 1)
        return REFUSE(body->context, where,
                      "%s needs one value, but this has the shape %s\nuse <reduce> to make a scalar first",
                      what, context_shape_text(body->context, body->domain));
    return (type_is_scalar(body->result.type) && body->result.count == 1) ||
           REFUSE(body->context, where, "%s needs one number, but this is a %s", what,
                  type_name(body->result.type));
}

bool body_integer(Body *body, const char *what, Where where)
{
    return check_single(body, what, where) &&
           (!scalar_is_float(body->result.type.scalar) ||
            REFUSE(body->context, where, "%s needs an integer, but this is a %s\nconvert it with int(x)",
                   what, type_name(body->result.type)));
}

bool body_test(Body *body, Where where)
{
    if (!check_single(body, "a test", where))
        return false;
    body->result = value_of(body, term_truth(&body->code, body->result.parts[0]));
    return true;
}

static bool broadcasts_to(const Shape *from, const Shape *to)
{
    for (int axis = from->rank - 1, other = to->rank - 1; axis >= 0; axis--, other--)
        if (from->dims[axis] != 1 && (other < 0 || from->dims[axis] != to->dims[other]))
            return false;
    return true;
}

Stage *body_store(Body *body, const Region *out, Where where)
{
    Context *context = body->context;
    Shape shape = body->reduced ? body->domain : region_shape(out);
    if (!broadcasts_to(&body->domain, &shape)) {
        fail_at(context->error, ERROR_GRAPH, where,
                "a value of shape %s does not fit '%s', whose shape is %s",
                context_shape_text(context, body->domain), context_keep(context, region_text(out)),
                context_shape_text(context, shape));
        return NULL;
    }
    if (!value_convert(body, out->buffer->type, term_convert, where, &body->result))
        return NULL;
    return code_finish(&body->code, context->arena, body->result.parts, out, &shape, body->reduced);
}

void body_clear(Body *body)
{
    if (body->code.arena)
        code_clear(&body->code);
}
