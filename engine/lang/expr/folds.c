/* sum, min and max of a generator, as loops at each point of a map. */
#include "ir/linear.h"
#include "lang/expr/body.h"

#include <math.h>
#include <string.h>

typedef struct {
    Body *body;
    const Expr *generator;
    Operation operation;
    bool *of_halves; /* set by each item */
} Fold;

/* As <reduce> does, a sum widens integers to 64 bits, and adds halves as floats. */
static Scalar result_scalar(const Fold *fold, Scalar type)
{
    if (fold->operation != DO_SUM)
        return type;
    return scalar_is_float(type) ? MAX(type, SCALAR_FLOAT) : type == SCALAR_ULONG ? type : SCALAR_LONG;
}

/* What no value at all gives. Constants saturate. */
static Term *identity(const Fold *fold, Scalar type)
{
    Code *code = &fold->body->code;
    double value = fold->operation == DO_SUM ? 0 : fold->operation == DO_MIN ? INFINITY : -INFINITY;
    return term_cast(code, term_const(code, type == SCALAR_HALF ? SCALAR_FLOAT : type, number_float(value)),
                     type);
}

static bool check_item(const Fold *fold, const Value *item)
{
    Where where = fold->generator->where;
    const char *name = function_of(fold->operation)->name;
    *fold->of_halves = item->type.scalar == SCALAR_HALF;
    if (item->count > 1 || item->type.kind == TYPE_RECORD)
        return REFUSE(fold->body->context, where, "'%s' takes numbers\npick a field, or one of its elements",
                      name);
    return item->type.kind != TYPE_COMPLEX || fold->operation == DO_SUM ||
           REFUSE(fold->body->context, where,
                  "'%s' does not take complex numbers\nuse real(z), imag(z) or abs(z)", name);
}

static Term *fold_part(const Fold *fold, Term *counter, Term *part)
{
    Code *code = &fold->body->code;
    Scalar type = part->type == SCALAR_HALF ? SCALAR_FLOAT : part->type;
    if (fold->operation != DO_SUM) {
        Op op = fold->operation == DO_MIN ? OP_FOLD_MIN : OP_FOLD_MAX;
        return term_cast(code, term_fold(code, op, counter, term_cast(code, part, type)), part->type);
    }
    if (scalar_is_float(type))
        return term_fold(code, OP_FOLD_SUM, counter, term_cast(code, part, type));
    /* Integers are added in 32 bits where that cannot overflow. */
    Wide turns = counter->most - counter->least + 1;
    bool small = turns <= INT32_MAX && scalar_holds(SCALAR_INT, turns * part->least, turns * part->most);
    Term *sum = term_fold(code, OP_FOLD_SUM, counter,
                          term_cast(code, part, small ? SCALAR_INT : result_scalar(fold, type)));
    if (small) {
        sum->least = MIN(turns * part->least, 0);
        sum->most = MAX(turns * part->most, 0);
    }
    return sum;
}

static void set_parts(Value *value, Term **parts)
{
    value->parts = parts;
    value->type.scalar = parts[0]->type;
}

static bool fold_from(const Fold *fold, int clause, Value *value);

/* The rest of the generator, which counts only where a test holds. */
static bool fold_filtered(const Fold *fold, int clause, Value *value)
{
    Body *body = fold->body;
    const Expr *expr = fold->generator->args[clause];
    Value test;
    if (!body_value(body, expr, &test) || !fold_from(fold, clause + 1, value))
        return false;
    if (!type_is_scalar(test.type) || test.count > 1)
        return REFUSE(body->context, expr->where, "a test needs one number, but this is a %s",
                      type_name(test.type));
    Value kept = value_new(body, value->type);
    for (int i = 0; i < type_part_count(value->type); i++)
        kept.parts[i] = term_select(&body->code, term_truth(&body->code, test.parts[0]),
                                    term_cast(&body->code, value->parts[i], value->type.scalar),
                                    identity(fold, value->type.scalar));
    *value = kept;
    return true;
}

/* Makes the counter of a range, and the variable that follows from it. A window such as range(x - 1, x + 2)
 * counts from 0, so that its reads stay straight lines in x. */
static Term *open_range(Body *body, Term *from, Term *to, Term *step, Term **variable)
{
    Code *code = &body->code;
    Linear length = {0};
    bool fixed = linear_add(&length, 1, to) && linear_add(&length, -1, from) && length.count == 0;
    bool unit = step->known && step->least == 1;
    if (unit && (from->known || !fixed))
        return *variable = term_counter(code, body->loop_depth, from, to);
    const Function *divide = function_of(DO_FLOOR_DIV), *subtract = function_of(DO_SUB);
    Term *zero = term_size(code, 0);
    Term *back =
        fixed ? term_size(code, -length.constant) : term_apply_elastic(code, subtract, (Term *[]){from, to});
    Term *turns = term_apply_elastic(code, subtract,
                                     (Term *[]){zero, term_apply(code, divide, (Term *[]){back, step})});
    Term *counter = term_counter(code, body->loop_depth, zero, turns);
    Term *along = unit ? counter : term_apply_elastic(code, function_of(DO_MUL), (Term *[]){counter, step});
    *variable = term_apply_elastic(code, function_of(DO_ADD), (Term *[]){from, along});
    return counter;
}

static bool fold_range(const Fold *fold, int clause, Value *value)
{
    Body *body = fold->body;
    Context *context = body->context;
    const Expr *range = fold->generator->args[clause];
    const char *name = evaluate_word(context, range->name);
    Term *bounds[3], *variable;
    for (int i = 0; i < 3; i++) {
        if (!name || !body_position(body, range->args[i], "a bound of a range", value))
            return false;
        bounds[i] = value->type.scalar == SCALAR_ULONG
                        ? term_convert(&body->code, value->parts[0], SCALAR_LONG)
                        : value->parts[0];
    }
    if (bounds[2]->known && bounds[2]->least == 0)
        return REFUSE(context, range->args[2]->where, "the step of a range cannot be 0");
    if (body->loop_depth == MAX_RANGES)
        return REFUSE(context, range->where, "ranges are nested deeper than the limit of %d", MAX_RANGES);
    Term *counter = open_range(body, bounds[0], bounds[1], bounds[2], &variable);
    bool empty = counter->args[1]->most <= counter->args[0]->least;

    Scope scope = {.parent = context->scope};
    Border border = body->border;
    Value index = value_elastic(body, variable);
    context->scope = &scope;
    body->border = empty ? BORDER_ZERO : border; /* so that an empty array may be named */
    body->loop_depth++;
    body_name(body, name, &index);
    bool ok = fold_from(fold, clause + 1, value);
    body->loop_depth--;
    body->border = border;
    context->scope = scope.parent;
    if (!ok)
        return false;
    Term **parts = value_new(body, value->type).parts;
    for (int i = 0; i < type_part_count(value->type); i++)
        parts[i] = empty ? identity(fold, value->type.scalar) : fold_part(fold, counter, value->parts[i]);
    set_parts(value, parts);
    return true;
}

static bool fold_from(const Fold *fold, int clause, Value *value)
{
    if (clause == fold->generator->count)
        return body_value(fold->body, fold->generator->args[0], value) && check_item(fold, value);
    return (fold->generator->args[clause]->kind == EXPR_RANGE ? fold_range : fold_filtered)(fold, clause,
                                                                                            value);
}

/* Whether the host needs the value of `name`: in braces, in a slice, or to pick from a list. */
static bool host_needs(const Scope *scope, const Expr *expr, const char *name, bool on_host)
{
    if (expr->kind == EXPR_WORD && expr->text)
        return on_host && strcmp(expr->text, name) == 0;
    const Symbol *base =
        expr->kind == EXPR_SUBSCRIPT && expr->args[0]->text ? scope_find(scope, expr->args[0]->text) : NULL;
    on_host |= expr->kind == EXPR_WORD || expr->kind == EXPR_SLICE || (base && base->kind == SYMBOL_LIST) ||
               (expr->kind == EXPR_CALL && expr->function == function_of(DO_DIM));
    for (int i = 0; i < expr->count; i++)
        if (expr->args[i] && host_needs(scope, expr->args[i], name, on_host))
            return true;
    return false;
}

static bool must_unroll(const Scope *scope, const Expr *generator)
{
    for (int i = 1; i < generator->count; i++) {
        const Expr *range = generator->args[i];
        if (range->kind == EXPR_RANGE && range->name->text &&
            host_needs(scope, generator, range->name->text, false))
            return true;
    }
    return false;
}

static void widen(const Fold *fold, Value *value)
{
    Term **parts = value_new(fold->body, value->type).parts;
    for (int i = 0; i < type_part_count(value->type); i++)
        parts[i] = term_cast(&fold->body->code, value->parts[i], result_scalar(fold, value->parts[i]->type));
    set_parts(value, parts);
    value->elastic = false;
}

/* A term for each value of the variables. With none there is no type to go by, so the result is a literal. */
static bool fold_unrolled(const Fold *fold, const Expr *call, Value *value)
{
    Body *body = fold->body;
    const Expr *items = evaluate_generators(body->context, call);
    if (items && items->count == 0)
        *value = value_of(body, identity(fold, fold->operation == DO_SUM ? SCALAR_INT : SCALAR_FLOAT));
    for (int i = 0; items && i < items->count; i++) {
        Value pair[2];
        pair[0] = *value;
        if (!body_value(body, items->args[i], &pair[1]) || !check_item(fold, &pair[1]))
            return false;
        widen(fold, &pair[1]);
        *value = pair[1];
        if (i > 0 && !value_apply(body, function_of(fold->operation == DO_SUM ? DO_ADD : fold->operation),
                                  pair, call->where, value))
            return false;
        if (i > 0 && type_equal(pair[0].type, pair[1].type) &&
            !value_convert(body, pair[0].type, term_cast, call->where, value))
            return false;
    }
    return items != NULL;
}

bool value_fold(Body *body, const Expr *call, Value *value)
{
    bool of_halves = false;
    Fold fold = {body, call->args[0], call->function->operation, &of_halves};
    *value = (Value){0};
    if (!(must_unroll(body->context->scope, fold.generator) ? fold_unrolled(&fold, call, value)
                                                            : fold_from(&fold, 1, value)))
        return false;
    widen(&fold, value);
    return !of_halves || value_convert(body, (Type){TYPE_NUMBER, SCALAR_HALF, value->type.lanes}, term_cast,
                                       call->where, value);
}
