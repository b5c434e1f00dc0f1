#include "ir/queries.h"

bool instr_equal(const Instr *a, const Instr *b)
{
    for (int i = 0; i < a->arg_count; i++)
        if (a->args[i] != b->args[i])
            return false;
    return a->op == b->op && a->type == b->type && a->arg_count == b->arg_count && a->axis == b->axis &&
           a->read == b->read && a->offset == b->offset && a->border == b->border &&
           a->value.formula == b->value.formula && a->value.number.kind == b->value.number.kind &&
           a->value.number.u == b->value.number.u && (a->name == b->name || g_strcmp0(a->name, b->name) == 0);
}

int instr_inputs(const Stage *stage, const Instr *instr, int inputs[MAX_RANK])
{
    int count = 0;
    for (; count < instr->arg_count; count++)
        inputs[count] = instr->args[count];
    if (instr->op == OP_LOAD) {
        const Access *read = &stage->reads[instr->read];
        for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
            if (read->at[axis].value >= 0)
                inputs[count++] = read->at[axis].value;
    }
    return count;
}

int *stage_phases(const Stage *stage, int *most)
{
    int *phases = g_new0(int, stage->code_count + 1), inputs[MAX_RANK];
    *most = 0;
    for (int value = 0; value < stage->code_count; value++) {
        for (int i = instr_inputs(stage, &stage->code[value], inputs); i-- > 0;)
            phases[value] = MAX(phases[value], phases[inputs[i]]);
        phases[value] += op_reduces(stage->code[value].op);
        *most = MAX(*most, phases[value]);
    }
    return phases;
}

int stage_work(const Stage *stage)
{
    enum { LOAD_WORK = 2, CALL_WORK = 20 };
    int work = 0;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++) {
        Op op = instr->op;
        if (op == OP_CALL || op == OP_APPLY || op == OP_FLOOR_DIV || op == OP_MOD)
            work += CALL_WORK;
        else
            work += op == OP_LOAD ? LOAD_WORK : op > OP_UNIFORM;
    }
    return work;
}

int64_t stage_reduced_points(const Stage *stage)
{
    int64_t points = 1;
    for (int axis = 0; axis < stage->domain.rank; axis++)
        points *= stage->reduced >> axis & 1 ? stage->domain.dims[axis] : 1;
    return points;
}

bool stage_has(const Stage *stage, Op first, Op last)
{
    for (int i = 0; i < stage->code_count; i++)
        if (stage->code[i].op >= first && stage->code[i].op <= last)
            return true;
    return false;
}

int last_long_axis(const Shape *domain, int before)
{
    while (--before >= 0 && domain->dims[before] == 1) {
    }
    return MAX(before, -1);
}

/* How far an access moves with one step along an axis; false if a border has a say. */
static bool axis_step(const Access *access, int axis, int64_t *step)
{
    const Shape *shape = &access->region.buffer->shape;
    int64_t stride = 1;
    *step = 0;
    for (int i = shape->rank; i-- > 0; stride *= shape->dims[i]) {
        const Subscript *at = &access->at[i];
        if (at->axis == axis && at->border != BORDER_NONE)
            return false;
        *step += at->axis == axis ? at->scale * stride : 0;
    }
    return true;
}

bool stage_axes_join(const Stage *stage, int outer, int inner)
{
    if ((stage->reduced >> outer & 1) != (stage->reduced >> inner & 1))
        return false;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        if ((instr->op == OP_INDEX || instr->op == OP_SHIFT) &&
            (instr->axis == outer || instr->axis == inner))
            return false;
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        int64_t outer_step, inner_step;
        if (!axis_step(stage_access(stage, i), outer, &outer_step) ||
            !axis_step(stage_access(stage, i), inner, &inner_step) ||
            outer_step != inner_step * stage->domain.dims[inner])
            return false;
    }
    return true;
}

bool stage_has_edges(const Stage *stage)
{
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
            if (read->at[axis].border != BORDER_NONE)
                return true;
    return stage_has(stage, OP_INDEX, OP_INDEX);
}
