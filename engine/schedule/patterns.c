#include "schedule/patterns.h"

#include "ir/queries.h"
#include "schedule/limits.h"

enum { LONGEST_PERIOD = 16 };

int period_along(const Nest *nest, int loop)
{
    const Stage *stage = nest->stage;
    int period = 1, axis = nest->axis_of[loop];
    for (int value = 0;
         value < stage->code_count && axis >= 0 && nest->extents[loop] == stage->domain.dims[axis]; value++) {
        const Instr *instr = &stage->code[value], *by = &stage->code[instr->args[1]];
        if (!(nest->varies[value] >> loop & 1) || scalar_is_float(instr->type) || instr->arg_count != 2 ||
            by->op != OP_CONST || by->least < 1 || by->least > LONGEST_PERIOD ||
            !stage_axis_matters(stage, axis))
            continue;
        int64_t own = instr->op == OP_FLOOR_DIV || instr->op == OP_MOD ? by->least
                      : instr->op == OP_SHR                            ? 1 << by->least
                      : instr->op == OP_AND                            ? by->least + 1
                                                                       : 1;
        own /= own > 1 ? stage_known_factor(stage, instr->args[0], axis, own) : 1;
        period = own <= SHORT_AXIS ? MAX(period, (int)own) : period;
    }
    return period;
}

bool reads_along_rows(const Nest *nest)
{
    const Stage *stage = nest->stage;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        int last = read->region.buffer->shape.rank - 1;
        if (last < 0 || subscript_loop(nest, &read->at[last]) != nest->x || read->at[last].scale != 1)
            continue;
        if (read->at[last].value >= 0)
            return !access_is_gathered(nest, read);
        for (const Access *other = stage->reads; other < read; other++)
            if (accesses_move_alike(read, other) && access_offset_between(read, other, last) != 0)
                return true;
    }
    return false;
}

bool loads_along_loop(const Nest *nest)
{
    const Stage *stage = nest->stage;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        int last = read->region.buffer->shape.rank - 1;
        if (last >= 0 && read->at[last].value >= 0 && stage->code[read->at[last].value].op == OP_COUNTER &&
            !(access_loops(nest, read) >> nest->x & 1))
            return true;
    }
    return false;
}

bool stores_interleave(const Nest *nest)
{
    int64_t step;
    for (int i = 0; i < nest->stage->write_count; i++)
        if (access_step(nest, &nest->stage->writes[i], nest->x, &step) && step <= LONGEST_SET && step > 2 &&
            type_size(nest->stage->writes[i].region.buffer->type) >= sizeof(float))
            return true;
    return false;
}
