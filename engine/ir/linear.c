#include "ir/linear.h"

#include <string.h>

/* Keeps every product of a scale and a long within a Wide. */
static const int64_t LARGEST_SCALE = INT64_C(1) << 48;
/* A term that is used twice is taken apart twice, so depth must be bounded. */
enum { DEEPEST = 10 };

static void remove_at(Linear *sum, int at)
{
    size_t after = (size_t)(--sum->count - at);
    memmove(&sum->terms[at], &sum->terms[at + 1], after * sizeof(Term *));
    memmove(&sum->scales[at], &sum->scales[at + 1], after * sizeof(int64_t));
}

static bool add_whole(Linear *sum, int64_t scale, Term *term)
{
    int at = 0;
    while (at < sum->count && sum->terms[at]->number < term->number)
        at++;
    if (at < sum->count && sum->terms[at] == term) {
        if ((sum->scales[at] += scale) == 0)
            remove_at(sum, at);
        return true;
    }
    if (sum->count == LINEAR_TERMS || term->most > INT64_MAX)
        return false;
    for (int i = sum->count++; i > at; i--) {
        sum->terms[i] = sum->terms[i - 1];
        sum->scales[i] = sum->scales[i - 1];
    }
    sum->terms[at] = term;
    sum->scales[at] = scale;
    return true;
}

static bool add(Linear *sum, Wide scale, Term *term, int depth)
{
    Term *a = term->args[0], *b = term->args[1];
    if (scale == 0 || ABS(scale) > LARGEST_SCALE)
        return scale == 0;
    if (term->known) {
        Wide constant = sum->constant + scale * term->least;
        sum->constant = (int64_t)constant;
        return ABS(constant) < (Wide)1 << 62;
    }
    if (!term->exact || depth++ == DEEPEST)
        return add_whole(sum, (int64_t)scale, term);
    if ((term->op == OP_CAST || term->op == OP_NEG) && !scalar_is_float(a->type))
        return add(sum, term->op == OP_NEG ? -scale : scale, a, depth);
    if (term->op == OP_ADD || term->op == OP_SUB)
        return add(sum, scale, a, depth) && add(sum, term->op == OP_SUB ? -scale : scale, b, depth);
    if (term->op == OP_MUL && (a->known || b->known))
        return add(sum, scale * (a->known ? a : b)->least, a->known ? b : a, depth);
    return add_whole(sum, (int64_t)scale, term);
}

bool linear_add(Linear *sum, int64_t scale, Term *term)
{
    return add(sum, scale, term, 0);
}

Term *linear_take_index(Linear *sum, int64_t *scale)
{
    int found = -1;
    for (int i = 0; i < sum->count; i++)
        if (sum->terms[i]->op == OP_INDEX && (found < 0 || sum->terms[i]->axis > sum->terms[found]->axis))
            found = i;
    if (found < 0)
        return NULL;
    Term *index = sum->terms[found];
    *scale = sum->scales[found];
    remove_at(sum, found);
    return index;
}

Term *linear_rest(Code *code, const Linear *sum)
{
    Term *rest = NULL;
    for (int i = 0; i < sum->count; i++)
        rest = term_sum(code, rest, sum->scales[i], sum->terms[i]);
    return rest;
}

void linear_range(const Linear *sum, Wide *least, Wide *most)
{
    *least = *most = sum->constant;
    for (int i = 0; i < sum->count; i++) {
        Wide a = sum->scales[i] * sum->terms[i]->least, b = sum->scales[i] * sum->terms[i]->most;
        *least += MIN(a, b);
        *most += MAX(a, b);
    }
}
