#include "schedule/patterns.h"

#include "ir/bounds.h"
#include "ir/queries.h"
#include "schedule/cost.h"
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

double operations_in_pairs(const Target *target, const Stage *stage)
{
    if (stage->reduced || !stage_has(stage, OP_INDEX, OP_INDEX))
        return 0;
    g_autoptr(Arena) arena = arena_new();
    Nest nest = nest_new(arena, stage, 0);
    Span interior[MAX_RANK];
    stage_interior(stage, interior);
    Copies pairs[2] = {0};
    int points = 1;
    for (int i = 0; i < 2 && i <= nest.x; i++) {
        int axis = nest.axis_of[nest.x - i];
        if (period_along(&nest, nest.x - i) == 2 && interior[axis].hi - interior[axis].lo >= WARP) {
            pairs[i] = (Copies){axis, 2, 1, true};
            points *= 2;
        }
    }
    if (points == 1)
        return 0;
    nest = nest_around(arena, &nest, stage_specialise(arena, stage, interior, pairs[1], pairs[0]));
    bool longer = period_along(&nest, nest.x) > 1 || (nest.x > 0 && period_along(&nest, nest.x - 1) > 1);
    return longer ? 0 : stage_operations(target, nest.stage, target_lanes(target)) / points;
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

bool gathers_across_rows(const Nest *nest)
{
    const Stage *stage = nest->stage;
    unsigned plane = 3U << (nest->x - 1);
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        int turned = 0;
        for (const Subscript *at = read->at; at < read->at + read->region.buffer->shape.rank; at++)
            turned += at->value >= 0 && (nest->varies[at->value] & plane) == plane;
        if (turned > 1)
            return true;
    }
    return false;
}

bool loads_along_loop(const Nest *nest, bool by_lane)
{
    const Stage *stage = nest->stage;
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
        int last = read->region.buffer->shape.rank - 1;
        if (last >= 0 && read->at[last].value >= 0 && stage->code[read->at[last].value].op == OP_COUNTER &&
            (access_loops(nest, read) >> nest->x & 1) == by_lane)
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
