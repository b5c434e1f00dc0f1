#include "ir/formula.h"

#include <inttypes.h>

/* A loop's variable if it has no function. An argument's `number` is its value at step 0, if it has one. */
struct Formula {
    const Function *function;
    Quantity args[3];
    int first_depth, depth;
    int64_t count;
    int64_t scale, offset; /* a variable is scale * step + offset */
    int size;
    bool fractional, linear, open;
    const char *checked; /* NULL, or what it is, if it only checks that its argument is `allowed` */
    Extremes allowed;
    const char *text;
    Where where;
};

const Formula *formula_variable(Arena *arena, const char *name, int depth, int64_t count)
{
    Formula variable = {.first_depth = depth,
                        .depth = depth,
                        .count = count,
                        .scale = 1,
                        .size = 1,
                        .linear = true,
                        .text = arena_printf(arena, "%s", name)};
    return ARENA_COPY(arena, Formula, &variable, 1);
}

const Formula *formula_open_variable(Arena *arena, const char *name, int first_depth, int depth,
                                     int64_t count)
{
    Formula *variable = (Formula *)formula_variable(arena, name, depth, count);
    variable->first_depth = first_depth;
    variable->open = true;
    return variable;
}

Quantity quantity_checked(Arena *arena, Quantity quantity, Extremes allowed, const char *what, Where where)
{
    const Formula *inner = quantity.formula;
    Formula check = {function_find("long"),
                     {quantity},
                     .size = 1 + (inner ? inner->size : 0),
                     .open = true,
                     .checked = arena_printf(arena, "%s", what),
                     .allowed = allowed,
                     .text = inner ? inner->text : arena_printf(arena, "%" PRId64, quantity.number.i),
                     .where = where};
    return (Quantity){number_int(CLAMP(quantity.number.i, allowed.least, allowed.most)),
                      ARENA_COPY(arena, Formula, &check, 1)};
}

static char *describe(const Formula *formula)
{
    const Function *function = formula->function;
    bool infix = function->precedence > 0;
    GString *text = g_string_new(infix ? "" : function->name);
    for (int i = 0; i < function->arity; i++) {
        const Formula *inner = formula->args[i].formula;
        char digits[NUMBER_TEXT_SIZE];
        int level = inner && inner->function ? inner->function->precedence : 0;
        bool bracketed = infix && level > 0 && level < function->precedence + i;
        if (infix && i > 0)
            g_string_append_printf(text, " %s ", function->name);
        else if (!infix)
            g_string_append(text, i ? ", " : "(");
        g_string_append_printf(text, bracketed ? "(%s)" : "%s",
                               inner ? inner->text
                                     : number_text(formula->args[i].number, SCALAR_DOUBLE, digits));
    }
    return g_string_free(g_string_append(text, infix ? "" : ")"), FALSE);
}

static void classify(Formula *formula)
{
    const Function *function = formula->function;
    Operation operation = function->operation;
    int varying = 0;
    formula->size = 1;
    formula->linear =
        operation == DO_ADD || operation == DO_SUB || operation == DO_NEG || operation == DO_MUL;
    formula->fractional = operation == DO_DIV || operation == DO_MATH;
    for (int i = 0; i < function->arity; i++) {
        const Formula *inner = formula->args[i].formula;
        varying += inner != NULL;
        formula->size += inner ? inner->size : 0;
        formula->linear &= !inner || inner->linear;
        formula->open |= inner && inner->open;
        formula->fractional |= inner ? inner->fractional : formula->args[i].number.kind == NUMBER_FLOAT;
    }
    if (operation == DO_POWER) /* a negative exponent gives a fraction */
        formula->fractional |= !(formula->args[1].formula ? !formula->args[1].formula->function
                                                          : number_as_double(formula->args[1].number) >= 0);
    formula->linear &= !formula->fractional && (operation != DO_MUL || varying == 1);
    if (operation == DO_CAST || operation == DO_BITCAST)
        formula->fractional = scalar_is_float(function->scalar);
    else if (operation == DO_ROUNDING || operation == DO_NOT || function_compares(function))
        formula->fractional = false;
}

const char *quantity_apply(Arena *arena, const Function *function, const Quantity *args, Where where,
                           Quantity *result)
{
    Formula formula = {.function = function, .where = where};
    Number numbers[3] = {0};
    bool varies = false;
    for (int i = 0; i < function->arity; i++) {
        formula.args[i] = args[i];
        numbers[i] = args[i].number;
        varies |= args[i].formula != NULL;
    }
    *result = (Quantity){0};
    const char *fault = function_apply(function, numbers, &result->number);
    if (!varies)
        return fault;
    classify(&formula);
    if (formula.size > MAX_FORMULA)
        return "this value takes more operations on the loop's variable than the limit of 1000";
    formula.text = arena_adopt(arena, describe(&formula), g_free);
    result->formula = ARENA_COPY(arena, Formula, &formula, 1);
    return NULL;
}

/* Whether the first argument has made argument `i` pointless. */
static bool is_skipped(Operation operation, Number first, int i)
{
    if (operation == DO_WHERE)
        return i == (number_is_true(first) ? 2 : 1);
    return (operation == DO_AND || operation == DO_OR) && number_is_true(first) == (operation == DO_OR);
}

bool formula_eval(const Formula *formula, const int64_t *steps, Number *result, GError **error)
{
    if (!formula->function) {
        *result = number_int(formula->scale * steps[formula->depth] + formula->offset);
        return true;
    }
    Number args[3] = {0};
    for (int i = 0; i < formula->function->arity; i++) {
        const Formula *inner = formula->args[i].formula;
        args[i] = formula->args[i].number;
        if (inner && !(i > 0 && is_skipped(formula->function->operation, args[0], i)) &&
            !formula_eval(inner, steps, &args[i], error))
            return false;
    }
    const char *fault = function_apply(formula->function, args, result);
    Extremes allowed = formula->allowed;
    if (!fault && formula->checked && (result->i < allowed.least || result->i > allowed.most))
        return fail_at(error, ERROR_RUN, formula->where,
                       "%s is out of range: it is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                       formula->checked, result->i, allowed.least, allowed.most);
    return !fault || fail_at(error, formula->open ? ERROR_RUN : ERROR_GRAPH, formula->where,
                             "%s in %s, at one of the loop's steps", fault, formula->text);
}

const Formula *formula_restep(Arena *arena, const Formula *formula, int depth, int64_t scale, int64_t offset)
{
    if (!formula_uses(formula, depth) || (!formula->function && formula->depth != depth))
        return formula;
    Formula *copy = ARENA_COPY(arena, Formula, formula, 1);
    copy->scale = scale;
    copy->offset = offset;
    for (size_t i = 0; i < G_N_ELEMENTS(copy->args); i++)
        copy->args[i].formula = formula_restep(arena, copy->args[i].formula, depth, scale, offset);
    return copy;
}

/* Puts `outermost` for the variable at depth 0, and lifts the other variables by `lift` levels. */
static Quantity substitute(Arena *arena, Quantity quantity, Quantity outermost, int lift)
{
    const Formula *formula = quantity.formula;
    if (!formula)
        return quantity;
    if (!formula->function && formula->depth == 0)
        return outermost;
    if (!formula->function) {
        Formula *variable = ARENA_COPY(arena, Formula, formula, 1);
        variable->first_depth = MAX(formula->first_depth - lift, 0);
        variable->depth -= lift;
        return (Quantity){quantity.number, variable};
    }
    Quantity args[3], result;
    for (int i = 0; i < formula->function->arity; i++)
        args[i] = substitute(arena, formula->args[i], outermost, lift);
    if (formula->checked)
        return quantity_checked(arena, args[0], formula->allowed, formula->checked, formula->where);
    quantity_apply(arena, formula->function, args, formula->where, &result);
    return result;
}

Quantity quantity_over_steps(Arena *arena, Quantity quantity, Span steps)
{
    Quantity terms[] = {{number_int(0), formula_variable(arena, "step", 0, steps.hi - steps.lo)},
                        {number_int(steps.lo)}},
             step;
    quantity_apply(arena, function_of(DO_ADD), terms, (Where){0}, &step);
    return substitute(arena, quantity, step, 0);
}

bool quantity_at_step(Arena *arena, Quantity *quantity, int64_t step, GError **error)
{
    const Formula *formula = quantity->formula;
    *quantity = substitute(arena, *quantity, (Quantity){number_int(step)}, 1);
    return !formula || quantity->formula || formula_eval(formula, &step, &quantity->number, error);
}

const char *formula_text(const Formula *formula)
{
    return formula->text;
}

bool formula_is_fractional(const Formula *formula)
{
    return formula->fractional;
}

bool formula_is_linear(const Formula *formula)
{
    return formula->linear && !formula->open;
}

bool formula_is_open(const Formula *formula)
{
    return formula && formula->open;
}

bool formula_equal(const Formula *a, const Formula *b)
{
    if (!a || !b || a->function != b->function || !a->function)
        return a == b || (a && b && a->function == b->function && a->depth == b->depth &&
                          a->scale == b->scale && a->offset == b->offset);
    for (int i = 0; i < a->function->arity; i++) {
        Quantity x = a->args[i], y = b->args[i];
        if (!formula_equal(x.formula, y.formula) || x.number.kind != y.number.kind ||
            x.number.u != y.number.u)
            return false;
    }
    return true;
}

bool formula_uses_any(const Formula *formula, int first, int last)
{
    if (!formula || !formula->function)
        return formula && formula->first_depth <= last && first <= formula->depth;
    for (size_t i = 0; i < G_N_ELEMENTS(formula->args); i++)
        if (formula_uses_any(formula->args[i].formula, first, last))
            return true;
    return false;
}

bool formula_uses(const Formula *formula, int depth)
{
    return formula_uses_any(formula, depth, depth);
}

void steps_add(Steps *steps, const Formula *formula)
{
    if (formula && !formula->function) {
        steps->used[formula->depth] = true;
        steps->counts[formula->depth] = formula->count;
        steps->depth_count = MAX(steps->depth_count, formula->depth + 1);
    }
    for (int i = 0; formula && formula->function && i < formula->function->arity; i++)
        steps_add(steps, formula->args[i].formula);
}

double steps_total(const Steps *steps)
{
    double total = 1;
    for (int depth = 0; depth < steps->depth_count; depth++)
        if (steps->used[depth])
            total =
                MIN(total * (double)(steps->ends_only ? MIN(steps->counts[depth], 2) : steps->counts[depth]),
                    1e30);
    return total;
}

bool steps_advance(Steps *steps)
{
    for (int depth = steps->depth_count - 1; depth >= 0; depth--) {
        if (steps->at[depth] < steps->counts[depth] - 1) {
            steps->at[depth] = steps->ends_only ? steps->counts[depth] - 1 : steps->at[depth] + 1;
            return true;
        }
        steps->at[depth] = 0;
    }
    return false;
}

static bool is_cyclic(const Formula *formula)
{
    return formula->function->operation == DO_MOD && !formula->fractional && !formula->args[1].formula &&
           formula->args[1].number.i > 0;
}

static bool try_each_step(const Formula *formula, Extremes *extremes, GError **error)
{
    Steps steps = {.ends_only = formula->linear};
    steps_add(&steps, formula);
    double total = steps_total(&steps);
    *extremes = (Extremes){0, -1};
    if (total == 0)
        return true;
    if (total > MAX_ELEMENTS && is_cyclic(formula)) {
        extremes->most = formula->args[1].number.i - 1;
        return true;
    }
    if (total > MAX_ELEMENTS)
        return fail_at(
            error, ERROR_GRAPH, formula->where,
            "%s has to be checked at every step, and the limit for that is %d steps\nlower the loop's count",
            formula->text, MAX_ELEMENTS);
    *extremes = (Extremes){INT64_MAX, INT64_MIN};
    do {
        Number number;
        int64_t value;
        if (!formula_eval(formula, steps.at, &number, error))
            return false;
        if (!number_whole(number, &value))
            return fail_at(error, ERROR_GRAPH, formula->where,
                           "%s is not a whole number at every step\ndivide with //", formula->text);
        *extremes = (Extremes){MIN(extremes->least, value), MAX(extremes->most, value)};
    } while (steps_advance(&steps));
    return true;
}

/* Steps that never run may fail or be too many to try, so an open formula settles for bounds. */
static Extremes bound_open(const Formula *formula)
{
    static const int64_t far = INT64_C(1) << 61;
    Extremes extremes, parts[2];
    bool adds = formula->function && formula->function->operation == DO_ADD && !formula->fractional;
    if (!formula->checked && try_each_step(formula, &extremes, NULL))
        return extremes;
    if (!formula->checked && !adds)
        return (Extremes){-far, far};
    for (int i = 0; i < 2; i++) {
        Quantity arg = formula->args[i];
        parts[i] = arg.formula ? bound_open(arg.formula) : (Extremes){arg.number.i, arg.number.i};
    }
    Extremes allowed = formula->checked ? formula->allowed : (Extremes){-far, far};
    return (Extremes){(int64_t)CLAMP((Wide)parts[0].least + parts[1].least, allowed.least, allowed.most),
                      (int64_t)CLAMP((Wide)parts[0].most + parts[1].most, allowed.least, allowed.most)};
}

bool formula_extremes(const Formula *formula, Extremes *extremes, GError **error)
{
    if (!formula->open)
        return try_each_step(formula, extremes, error);
    *extremes = bound_open(formula);
    return true;
}
