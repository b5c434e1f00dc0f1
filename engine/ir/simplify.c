/* Rewrites that change no value: those that ranges decide, and the identities of integers.
 *
 *     min(x + 1, 99), for x below 99   ->   x + 1
 *     (2 * x + 3) // 2                 ->   x + 1
 *     table[2], of a const             ->   its value
 *     a[(x + 1) % n]                   ->   a[x + 1], wrapping
 *
 * One may change the last bit of a math function:
 *
 *     hypot(x, y) < 2                  ->   x * x + y * y < 4
 */
#include "ir/linear.h"
#include "ir/queries.h"

#include <math.h>

static bool is_literal(const Term *term, int value)
{
    return term->literal && number_as_double(term->value.number) == value;
}

/* What only params decide is left to the device, so that new values compile nothing. */
static bool only_params(const Term *a, const Term *b)
{
    return a->known && b->known && !(a->literal && b->literal);
}

/* The border that does for a read what the outermost operation of its position does, or BORDER_NONE. */
static Border border_within(const Term *position, int64_t offset, Border border, int64_t extent)
{
    const Term *limit = position->args[1];
    if (!limit || !limit->known)
        return BORDER_NONE;
    if (position->op == OP_MOD)
        return limit->least == extent && (border == BORDER_WRAP || (border == BORDER_NONE && offset == 0))
                   ? BORDER_WRAP
                   : BORDER_NONE;
    bool clamps = position->op == OP_MIN ? limit->least + offset >= extent - 1
                                         : position->op == OP_MAX && limit->least + offset <= 0;
    return clamps && border <= BORDER_CLAMP ? BORDER_CLAMP : BORDER_NONE;
}

/* A position that arithmetic keeps inside the box, as inlining leaves it, becomes an index with a border
 * again. Only in that form are neighbours known to be neighbours. */
static Term *restore_border(Code *code, const Term *term, int axis)
{
    Subscript at = term->read->at[axis];
    Term *position = term->read->values[axis];
    int64_t extent = term->read->region.box[axis].hi - term->read->region.box[axis].lo;
    if (!position || at.axis >= 0 || term->read->broadcast)
        return NULL;
    for (Border own; (own = border_within(position, at.offset, at.border, extent)); at.border = own)
        position = position->args[0];
    Linear line = {0};
    if (position == term->read->values[axis] || !linear_add(&line, 1, position) || line.count != 1 ||
        line.terms[0]->op != OP_INDEX)
        return NULL;
    /* C programmers add the extent before they take a remainder. */
    at.offset -= at.border == BORDER_WRAP && 2 * (line.constant + at.offset) > extent ? extent : 0;
    Read read = *term->read;
    read_subscript(code, &read, axis, position, at.offset, at.border);
    return term_load(code, &read, (Part){term->type, (size_t)term->offset});
}

static Term *load(Code *code, const Term *term)
{
    const Region *region = &term->read->region;
    const Buffer *buffer = region->buffer;
    if (!box_intersect(buffer->shape.rank, region->reach, region->reach, NULL))
        return term_const(code, term->type, number_int(0));
    for (int axis = 0; axis < buffer->shape.rank; axis++) {
        Term *bordered = restore_border(code, term, axis);
        if (bordered)
            return bordered;
    }
    if (buffer->role != BUFFER_CONST || region->moves || shape_count(&buffer->shape) == 1)
        return NULL;
    int64_t element = 0;
    for (int axis = 0; axis < buffer->shape.rank; axis++) {
        const Subscript *at = &term->read->at[axis];
        if (at->axis >= 0 || term->read->values[axis] || at->border != BORDER_NONE || at->offset < 0 ||
            at->offset >= region->box[axis].hi - region->box[axis].lo)
            return NULL;
        element = element * buffer->shape.dims[axis] + region->box[axis].lo + at->offset;
    }
    const char *bytes = (const char *)buffer->data + (size_t)element * type_size(buffer->type) + term->offset;
    /* A table's integers are a pattern of access, as the offsets of a stencil are, and so are its weights of
     * one. */
    Number value = number_load(term->type, bytes);
    return !scalar_is_float(term->type) || fabs(value.f) == 1 ? term_const(code, term->type, value) : NULL;
}

/* The range of a - b, in which what they share cancels. */
static void difference(Term *a, Term *b, Wide *least, Wide *most)
{
    Linear sum = {0};
    *least = a->least - b->most;
    *most = a->most - b->least;
    if (*least <= 0 && *most >= 0 && linear_add(&sum, 1, a) && linear_add(&sum, -1, b)) {
        Wide low, high;
        linear_range(&sum, &low, &high);
        *least = MAX(*least, low);
        *most = MIN(*most, high);
    }
}

static Term *compare(Code *code, const Term *term)
{
    Term *a = term->args[0], *b = term->args[1];
    Wide least, most;
    if (scalar_is_float(a->type) || only_params(a, b))
        return NULL;
    difference(a, b, &least, &most);
    bool apart = least > 0 || most < 0, same = least == 0 && most == 0;
    int answer;
    switch (term->op) {
    case OP_MIN: return most <= 0 ? a : least >= 0 ? b : NULL;
    case OP_MAX: return most <= 0 ? b : least >= 0 ? a : NULL;
    case OP_LT: answer = most < 0 ? 1 : least >= 0 ? 0 : -1; break;
    case OP_LE: answer = most <= 0 ? 1 : least > 0 ? 0 : -1; break;
    default: answer = !apart && !same ? -1 : same == (term->op == OP_EQ);
    }
    return answer < 0 ? NULL : term_const(code, SCALAR_UCHAR, number_int(answer));
}

/* A length beside a bound needs no root. What overflows when it is squared is beyond such a bound anyway. */
static Term *compare_squares(Code *code, const Term *term)
{
    bool below = term->args[1]->literal;
    Term *length = term->args[!below], *bound = term->args[below];
    if (length->op != OP_CALL || !g_str_equal(length->name, "hypot") || !bound->literal)
        return NULL;
    double limit = bound->value.number.f;
    if (limit != floor(limit) || limit < 1 || limit > 1 << 11)
        return NULL;
    Term *x = length->args[0], *y = length->args[1],
         *square = term_const(code, bound->type, number_float(limit * limit));
    Term *sum = term_binary(code, OP_ADD, term_binary(code, OP_MUL, x, x), term_binary(code, OP_MUL, y, y));
    if (below)
        return term_binary(code, term->op, sum, square);
    /* The length of an infinity and a NaN is infinite. */
    Term *larger = term_call(code, "fmax", sum->type, term_op(code, OP_ABS, x->type, x, NULL, NULL),
                             term_op(code, OP_ABS, y->type, y, NULL, NULL), NULL);
    return term_binary(code, OP_OR, term_binary(code, term->op, square, sum),
                       term_binary(code, OP_EQ, larger, term_const(code, sum->type, number_float(INFINITY))));
}

static Term *divide(Code *code, const Term *term)
{
    Term *a = term->args[0], *b = term->args[1];
    if (!b->known || b->least <= 0 || b->least > INT32_MAX || only_params(a, b))
        return NULL;
    int64_t by = (int64_t)b->least;
    if (a->least >= 0 && a->most < by)
        return term->op == OP_MOD ? a : term_const(code, term->type, number_int(0));
    Linear sum = {0};
    if (!linear_add(&sum, 1, a))
        return NULL;
    /* The terms that are no multiples must leave less than `by`. */
    Linear multiples = {0}, rest = {0};
    for (int i = 0; i < sum.count; i++) {
        bool divides = sum.scales[i] % by == 0;
        linear_add(divides ? &multiples : &rest, sum.scales[i] / (divides ? by : 1), sum.terms[i]);
    }
    Wide least, most;
    linear_range(&rest, &least, &most);
    int64_t whole = (int64_t)wide_floor_div(least + sum.constant, by);
    if (wide_floor_div(most + sum.constant, by) != whole)
        return NULL;
    return term_cast(code,
                     term->op == OP_MOD ? term_plus(code, linear_rest(code, &rest), sum.constant - whole * by)
                                        : term_plus(code, linear_rest(code, &multiples), whole),
                     term->type);
}

/* The language widens bytes and shorts to int. Where that changes nothing they stay narrow, so that more fit
 * a vector. */
static Term *keep_narrow(Code *code, const Term *term)
{
    Term *a = term_narrow(term->args[0]), *b = term->args[1] ? term_narrow(term->args[1]) : NULL;
    if (!a || a->type != (b ? b->type : term->type) || (term->args[1] && !b))
        return NULL;
    return b ? term_cast(code, term_binary(code, term->op, a, b), SCALAR_INT) : a;
}

/* The language sums integers as longs. Where the ranges allow, ints do the work at twice the speed or
 * better. */
static Term *keep_int(Code *code, const Term *term)
{
    bool compares = term->op >= OP_LT && term->op <= OP_NE, widened = false;
    int first = term->op == OP_SELECT || op_folds(term->op);
    Term narrow = {term->op, compares ? term->type : SCALAR_INT, {term->args[0]}}, wide = *term;
    if (term->args[first]->type != SCALAR_LONG)
        return NULL;
    for (int i = first; i < 3 && term->args[i]; i++) {
        Term *arg = term->args[i];
        bool cast = arg->op == OP_CAST && arg->args[0]->type <= SCALAR_INT;
        if (!cast && !(arg->literal && scalar_holds(SCALAR_INT, arg->least, arg->most)))
            return NULL;
        widened = widened || cast;
    }
    term_analyse(&wide);
    if (!widened || !wide.exact || !scalar_holds(SCALAR_INT, wide.least, wide.most))
        return NULL;
    for (int i = first; i < 3 && term->args[i]; i++)
        narrow.args[i] = term_cast(code, term->args[i], SCALAR_INT);
    return term_cast(code,
                     term_op(code, narrow.op, narrow.type, narrow.args[0], narrow.args[1], narrow.args[2]),
                     term->type);
}

/* A uint meets any signed number in long. Shifting it right or masking it needs no such width. */
static Term *keep_uint(Code *code, const Term *term)
{
    Term *a = term->args[0], *b = term->args[1];
    if (term->type != SCALAR_LONG || a->op != OP_CAST || a->args[0]->type != SCALAR_UINT || !b->literal ||
        b->least < 0 || b->most > (term->op == OP_SHR ? 31 : UINT32_MAX))
        return NULL;
    return term_cast(code,
                     term_binary(code, term->op, a->args[0], term_const(code, SCALAR_UINT, b->value.number)),
                     SCALAR_LONG);
}

static Term *identity(Code *code, const Term *term)
{
    Term *a = term->args[0], *b = term->args[1];
    if (a->literal && (!b || b->literal)) {
        Term folded = *term;
        term_analyse(&folded);
        if (folded.exact && folded.least == folded.most && folded.most <= INT64_MAX)
            return term_const(code, term->type, number_int((int64_t)folded.least));
    }
    for (int side = 0; b && side < 2; side++) {
        Term *one = term->args[side], *other = term->args[1 - side];
        bool truth = other->least >= 0 && other->most <= 1 && is_literal(one, 1);
        bool zero = is_literal(one, 0);
        if (term->op == OP_MUL || term->op == OP_AND ? zero : term->op == OP_OR && truth)
            return one;
        if (term->op == OP_MUL ? is_literal(one, 1)
            : term->op == OP_AND
                ? truth
                : zero && (term->op == OP_ADD || term->op == OP_OR || (term->op == OP_SUB && side)))
            return other;
    }
    return NULL;
}

Term *term_simplify(Code *code, const Term *term)
{
    Op op = term->op;
    Term *a = term->args[0], *b = term->args[1], *simpler = NULL;
    if (op == OP_LOAD)
        return load(code, term);
    if ((op >= OP_ADD && op <= OP_MUL) || (op >= OP_ABS && op <= OP_SELECT) || op_folds(op))
        simpler = keep_int(code, term);
    if (!simpler && (op == OP_SHR || op == OP_FLOOR_DIV || op == OP_MOD || (op >= OP_AND && op <= OP_XOR)))
        simpler = keep_uint(code, term);
    if (simpler)
        return simpler;
    /* A cast that loses nothing need not come before another. */
    if ((op == OP_CAST || op == OP_ROUND) && a->op == OP_CAST && a->exact &&
        !scalar_is_float(a->args[0]->type) && (a->type > SCALAR_UINT || a->args[0]->type == SCALAR_INT))
        return op == OP_CAST ? term_cast(code, a->args[0], term->type)
                             : term_convert(code, a->args[0], term->type);
    if (op == OP_SELECT)
        return b == term->args[2] ? b : !a->literal ? NULL : is_literal(a, 0) ? term->args[2] : b;
    if (op >= OP_CALL)
        return NULL;
    int exponent;
    if (op == OP_DIV && b->literal && fabs(frexp(b->value.number.f, &exponent)) == 0.5 &&
        ABS(exponent) < (term->type == SCALAR_HALF ? 14 : 126))
        return term_binary(code, OP_MUL, a,
                           term_const(code, term->type, number_float(1 / b->value.number.f)));
    /* Adding 0 changes only -0, which no sum with another number is. */
    if (op == OP_ADD && is_literal(b, 0) && a->op == OP_ADD && a->args[1]->literal &&
        !is_literal(a->args[1], 0))
        return a;
    if ((op == OP_LT || op == OP_LE) && scalar_is_float(a->type))
        return compare_squares(code, term);
    if (scalar_is_float(term->type))
        return op != OP_MUL ? NULL : is_literal(a, 1) ? b : is_literal(b, 1) ? a : NULL;
    if (op == OP_MIN || op == OP_MAX || (op >= OP_LT && op <= OP_NE))
        simpler = compare(code, term);
    else if (op == OP_FLOOR_DIV || op == OP_MOD)
        simpler = divide(code, term);
    else if ((op == OP_SHR || op == OP_AND) && b->literal && b->least > 0 && b->least < 4 &&
             !(op == OP_AND && b->least == 2) && term->type >= SCALAR_INT)
        simpler = divide(
            code, &(Term){op == OP_SHR ? OP_FLOOR_DIV : OP_MOD,
                          term->type,
                          {a, term_const(code, term->type,
                                         number_int(op == OP_SHR ? 1 << b->least : (int64_t)b->least + 1))}});
    if (!simpler && (op == OP_CAST || op == OP_ROUND || (op >= OP_MIN && op <= OP_XOR)))
        simpler = keep_narrow(code, term);
    return simpler ? simpler : identity(code, term);
}
