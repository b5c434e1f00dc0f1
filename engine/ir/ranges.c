/* What can be proved of each term: the range of its values, whether it is a straight line along an axis, and
 * the loops that it belongs to. */
#include "ir/builder.h"
#include "ir/queries.h"

#include <math.h>
#include <string.h>

static Wide most_of(Scalar type)
{
    return ((Wide)1 << (8 * scalar_size(type) - scalar_is_signed(type))) - 1;
}

static Wide least_of(Scalar type)
{
    return scalar_is_signed(type) ? -most_of(type) - 1 : 0;
}

bool scalar_holds(Scalar type, Wide least, Wide most)
{
    return !scalar_is_float(type) && least >= least_of(type) && most <= most_of(type);
}

/* The least of 0, 1, 3, 7, … that is not below `value`. */
static Wide ones_over(Wide value)
{
    Wide ones = 0;
    while (ones < value)
        ones = 2 * ones + 1;
    return ones;
}

static bool bound_product(const Term *a, const Term *b, Wide *least, Wide *most)
{
    if (a->most > INT64_MAX || b->most > INT64_MAX)
        return false;
    Wide p = a->least * b->least, q = a->least * b->most, r = a->most * b->least, s = a->most * b->most;
    *least = MIN(MIN(p, q), MIN(r, s));
    *most = MAX(MAX(p, q), MAX(r, s));
    return true;
}

/* The extremes of an integer operation if it did not wrap. False where nothing useful can be said. */
static bool bound(const Term *term, Wide *least, Wide *most)
{
    const Term *a = term->args[0], *b = term->args[1], *c = term->args[2];
#define BETWEEN(low, high) (*least = (low), *most = (high), true)
    switch (term->op) {
    case OP_CAST:
    case OP_ROUND:
        if (!scalar_is_float(a->type))
            return BETWEEN(a->least, a->most);
        return a->bounded && MAX(-a->low, a->high) < 0x1p62 &&
               BETWEEN((int64_t)floor(a->low), (int64_t)ceil(a->high));
    case OP_COUNTER: return BETWEEN(a->least, MAX(b->most - 1, a->least));
    case OP_FOLD_SUM: {
        Wide turns = MAX(a->args[1]->most - a->args[0]->least, 0);
        return turns <= INT32_MAX && BETWEEN(turns * MIN(b->least, 0), turns * MAX(b->most, 0));
    }
    case OP_FOLD_MIN:
    case OP_FOLD_MAX: return a->args[0]->most < a->args[1]->least && BETWEEN(b->least, b->most);
    case OP_SHIFT: return BETWEEN(MIN(a->least, 0), MAX(a->most, 0));
    case OP_NEG: return BETWEEN(-a->most, -a->least);
    case OP_ADD: return BETWEEN(a->least + b->least, a->most + b->most);
    case OP_SUB: return BETWEEN(a->least - b->most, a->most - b->least);
    case OP_MUL: return bound_product(a, b, least, most);
    case OP_FLOOR_DIV:
        if (b->least > 0)
            return BETWEEN(wide_floor_div(a->least, a->least < 0 ? b->least : b->most),
                           wide_floor_div(a->most, a->most < 0 ? b->most : b->least));
        return b->least == 0 ? BETWEEN(MIN(a->least, 0), MAX(a->most, 0))
                             : BETWEEN(MIN(a->least, -a->most), MAX(a->most, -a->least));
    case OP_MOD:
        return BETWEEN(MIN(b->least + 1, 0), MAX(a->least >= 0 ? MIN(a->most, b->most - 1) : b->most - 1, 0));
    case OP_OR:
    case OP_XOR:
        *most = ones_over(MAX(MAX(a->most, ~a->least), MAX(b->most, ~b->least)));
        return BETWEEN(a->least >= 0 && b->least >= 0 ? 0 : ~*most, *most);
    case OP_SHL:
        return b->least >= 0 && b->most < 8 * (int)scalar_size(term->type) && b->most < 63 &&
               BETWEEN(a->least * ((Wide)1 << (a->least < 0 ? b->most : b->least)),
                       a->most * ((Wide)1 << (a->most < 0 ? b->least : b->most)));
    case OP_SHR:
        return b->known && b->least >= 0 && b->least < 32 &&
               BETWEEN(a->least >> b->least, a->most >> b->least);
    case OP_ABS: return BETWEEN(MAX(MAX(a->least, -a->most), 0), MAX(-a->least, a->most));
    case OP_MIN: return BETWEEN(MIN(a->least, b->least), MIN(a->most, b->most));
    case OP_MAX: return BETWEEN(MAX(a->least, b->least), MAX(a->most, b->most));
    case OP_AND: return b->least >= 0 ? BETWEEN(0, b->most) : a->least >= 0 && BETWEEN(0, a->most);
    case OP_SELECT: return BETWEEN(MIN(b->least, c->least), MAX(b->most, c->most));
    case OP_LT:
    case OP_LE:
    case OP_EQ:
    case OP_NE: return BETWEEN(0, 1);
    case OP_CALL:
        return (strcmp(term->name, "popcount") == 0 || strcmp(term->name, "clz") == 0) &&
               BETWEEN(0, 8 * (int)scalar_size(term->type));
    default: return false;
    }
#undef BETWEEN
}

/* For a term that does not wrap. */
static void find_line(Term *term)
{
    const Term *a = term->args[0], *b = term->args[1] ? term->args[1] : a;
    bool a_fits = a->known || a->along >= 0, b_fits = b->known || b->along >= 0;
    if (!a_fits || !b_fits || (a->along >= 0 && b->along >= 0 && a->along != b->along))
        return;
    Wide p = a->known ? 0 : a->scale, q = a->known ? a->least : a->shift;
    Wide r = b->known ? 0 : b->scale, s = b->known ? b->least : b->shift, scale, shift;
    int sign = term->op == OP_SUB || term->op == OP_NEG ? -1 : 1;
    if (term->op == OP_CAST || term->op == OP_NEG) {
        scale = sign * p;
        shift = sign * q;
    } else if (term->op == OP_ADD || term->op == OP_SUB) {
        scale = p + sign * r;
        shift = q + sign * s;
    } else if (term->op == OP_MUL && a->known != b->known) {
        scale = p * s + r * q;
        shift = q * s;
    } else {
        return;
    }
    if (ABS(scale) < (Wide)1 << 62 && ABS(shift) < (Wide)1 << 62) {
        term->along = MAX(a->along, b->along);
        term->scale = (int64_t)scale;
        term->shift = (int64_t)shift;
    }
}

static double rounded(const Term *term, double value)
{
    return term->type == SCALAR_FLOAT ? (float)value : value;
}

/* fmin(fmax(a, low), high) lies between the two even where a is NaN. */
static bool bound_limit(Term *term)
{
    const Term *raised = term->args[0], *high = term->args[1];
    if (strcmp(term->name, "fmin") != 0 || raised->op != OP_CALL || strcmp(raised->name, "fmax") != 0 ||
        !high->bounded || !raised->args[1]->bounded)
        return false;
    const Term *a = raised->args[0], *low = raised->args[1];
    term->bounded = true;
    term->low = fmin(a->bounded ? fmax(a->low, low->low) : low->low, high->low);
    term->high = a->bounded ? fmin(fmax(a->high, low->high), high->high) : high->high;
    return true;
}

/* Rounding is monotonic, so the operation on the extremes, rounded in the same way, gives the extremes.
 * Division is left out, since a device may round it otherwise. */
static void bound_float(Term *term)
{
    const Term *a = term->args[0], *b = term->args[1] ? term->args[1] : a;
    double ends[4];
    if (term->type == SCALAR_HALF || term->weak || (!term->known && (!a || term->op > OP_CALL)))
        return;
    if (term->op == OP_CALL && bound_limit(term))
        return;
    bool floors = term->op == OP_CALL && strcmp(term->name, "floor") == 0;
    for (int i = 0; i < 4; i++) {
        if (term->known) {
            ends[i] = term->value.number.f;
        } else if (term->op == OP_CAST && !scalar_is_float(a->type) && a->most - a->least < 1 << 24 &&
                   ABS(a->least) < 1 << 24) {
            ends[i] = (double)(i ? a->most : a->least);
        } else if (!a->bounded || !b->bounded) {
            return;
        } else {
            double x = i & 1 ? a->high : a->low, y = i & 2 ? b->high : b->low;
            ends[i] = term->op == OP_ADD    ? x + y
                      : term->op == OP_SUB  ? x - y
                      : term->op == OP_MUL  ? x * y
                      : term->op == OP_NEG  ? -x
                      : term->op == OP_CAST ? x
                      : floors              ? floor(x)
                                            : NAN;
        }
        if (!isfinite(ends[i] = rounded(term, ends[i])))
            return;
    }
    term->bounded = true;
    term->low = fmin(fmin(ends[0], ends[1]), fmin(ends[2], ends[3]));
    term->high = fmax(fmax(ends[0], ends[1]), fmax(ends[2], ends[3]));
}

static unsigned loops_of(const Term *term)
{
    unsigned loops = term->op == OP_COUNTER ? 1U << term->axis : 0;
    for (int i = 0; i < 3 && term->args[i]; i++)
        loops |= term->args[i]->loops;
    for (int axis = 0; term->read && axis < MAX_RANK; axis++)
        loops |= term->read->values[axis] ? term->read->values[axis]->loops : 0;
    if (op_folds(term->op) || term->op == OP_RESULT)
        loops &= (1U << (term->op == OP_RESULT ? term->args[0]->args[0] : term->args[0])->axis) - 1;
    return loops;
}

void term_analyse(Term *term)
{
    Wide least, most;
    Extremes extremes;
    term->along = -1;
    term->known = term->op == OP_CONST || (term->op == OP_UNIFORM && !term->value.formula);
    term->literal = term->op == OP_CONST;
    term->loops = loops_of(term);
    if (scalar_is_float(term->type)) {
        bound_float(term);
        return;
    }
    term->least = term->known ? number_wide(term->value.number) : least_of(term->type);
    term->most = term->known ? term->least : most_of(term->type);
    Span values = term->read ? term->read->region.buffer->values : (Span){0};
    if (values.lo < values.hi) {
        term->least = values.lo;
        term->most = values.hi - 1;
    }
    if (term->value.formula && formula_is_linear(term->value.formula) &&
        formula_extremes(term->value.formula, &extremes, NULL)) {
        term->least = extremes.least;
        term->most = MAX(extremes.least, extremes.most);
    }
    if (term->args[0] && bound(term, &least, &most) && scalar_holds(term->type, least, most)) {
        term->least = least;
        term->most = most;
        term->exact = true;
        if (term->op < OP_CALL && least == most && most <= INT64_MAX && term->args[0]->known &&
            (!term->args[1] || term->args[1]->known) && !term->args[2]) {
            term->known = true;
            term->value.number = number_int((int64_t)least);
        }
        if (term->op < OP_CALL)
            find_line(term);
    }
}
