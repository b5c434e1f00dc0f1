#include "codegen/code.h"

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

int instr_inputs(const Map *map, const Instr *instr, int inputs[MAX_RANK])
{
    int count = 0;
    for (; count < instr->arg_count; count++)
        inputs[count] = instr->args[count];
    if (instr->op == OP_LOAD) {
        const Access *read = &map->reads[instr->read];
        for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
            if (read->at[axis].value >= 0)
                inputs[count++] = read->at[axis].value;
    }
    return count;
}

int *map_phases(const Map *map, int *most)
{
    int *phases = g_new0(int, map->code_count + 1), inputs[MAX_RANK];
    *most = 0;
    for (int value = 0; value < map->code_count; value++) {
        for (int i = instr_inputs(map, &map->code[value], inputs); i-- > 0;)
            phases[value] = MAX(phases[value], phases[inputs[i]]);
        phases[value] += op_reduces(map->code[value].op);
        *most = MAX(*most, phases[value]);
    }
    return phases;
}

int map_work(const Map *map)
{
    enum { LOAD_WORK = 2, CALL_WORK = 20 };
    int work = 0;
    for (const Instr *instr = map->code; instr < map->code + map->code_count; instr++) {
        Op op = instr->op;
        if (op == OP_CALL || op == OP_APPLY || op == OP_FLOOR_DIV || op == OP_MOD)
            work += CALL_WORK;
        else
            work += op == OP_LOAD ? LOAD_WORK : op > OP_UNIFORM;
    }
    return work;
}

int64_t map_reduced_points(const Map *map)
{
    int64_t points = 1;
    for (int axis = 0; axis < map->domain.rank; axis++)
        points *= map->reduced >> axis & 1 ? map->domain.dims[axis] : 1;
    return points;
}

bool map_has(const Map *map, Op first, Op last)
{
    for (int i = 0; i < map->code_count; i++)
        if (map->code[i].op >= first && map->code[i].op <= last)
            return true;
    return false;
}

int last_long_axis(const Shape *domain, int before)
{
    while (--before >= 0 && domain->dims[before] == 1) {
    }
    return MAX(before, -1);
}
