#include "opt/step_term.h"

#include "ir/formula.h"

static Number formula_at(StepTerm *step, const Formula *formula, int64_t number)
{
    int64_t steps[MAX_NESTING + 1] = {0};
    Number value = number_int(0);
    steps[step->loop->depth] = number;
    step->failed |= !formula_eval(formula, steps, &value, NULL);
    return value;
}

/* A host value of the loop's variable, from its term: a straight line, or else a table. */
static Term *formula_term(StepTerm *step, Code *code, const Formula *formula, Scalar type)
{
    const Loop *loop = step->loop;
    bool outer = false;
    for (int depth = 0; depth < loop->depth; depth++)
        outer = outer || formula_uses(formula, depth);
    if (formula_is_linear(formula) && !formula_is_fractional(formula)) {
        Quantity first = {formula_at(step, formula, 0)};
        int64_t slope = formula_at(step, formula, 1).i - first.number.i;
        first.formula = outer ? formula_restep(step->pipeline->arena, formula, loop->depth, 0, 0) : NULL;
        Term *start = outer ? term_host(code, "first", first, (Type){0}) : term_size(code, first.number.i);
        return term_cast(code, term_sum(code, start, slope, step->term), type);
    }
    step->failed |= outer;
    char *data;
    Region table = pipeline_table(step->pipeline, type, loop->count, (void **)&data);
    for (int64_t i = 0; i < loop->count && !step->failed; i++)
        number_store(formula_at(step, formula, i), type, data + (size_t)i * scalar_size(type));
    return term_read(code, &table, &step->term, NULL, (Part){type});
}

const Read *step_access(StepTerm *step, Code *code, const Read *read, Term **inside)
{
    const Region *was = &read->region;
    int rank = was->buffer->shape.rank;
    Read still = *read;
    Span *box = ARENA_COPY(code->arena, Span, was->box, rank);
    const Formula **moves = ARENA_COPY(step->pipeline->arena, const Formula *, was->moves, rank);
    bool other = false;
    still.region.box = box;
    still.region.moves = moves;
    for (int axis = 0; axis < rank; axis++) {
        if (!formula_uses(moves[axis], step->loop->depth)) {
            other = other || moves[axis];
            continue;
        }
        Term *start = formula_term(step, code, moves[axis],
                                   was->buffer->shape.dims[axis] > INT32_MAX ? SCALAR_LONG : SCALAR_INT);
        box[axis] = was->reach[axis];
        moves[axis] = NULL;
        read_subscript(code, &still, axis, term_sum(code, start, 1, read_source(code, read, axis, inside)),
                       -box[axis].lo, BORDER_NONE);
    }
    still.region.moves = other ? moves : NULL;
    return read_intern(code, &still);
}

Term *step_value(StepTerm *step, Code *code, const Instr *instr, const Read *read)
{
    if (instr->op == OP_UNIFORM && formula_uses(instr->value.formula, step->loop->depth))
        return formula_term(step, code, instr->value.formula, instr->type);
    if (!read || !read->region.moves)
        return NULL;
    Term *inside = NULL, *term = term_load(code, step_access(step, code, read, &inside),
                                           (Part){instr->type, (size_t)instr->offset});
    return inside ? term_select(code, inside, term, term_const(code, term->type, number_int(0))) : term;
}
