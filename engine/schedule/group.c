#include "schedule/group.h"

#include "ir/bounds.h"
#include "ir/queries.h"

bool group_touches(const StageGroup *group, const Region *region, bool reads)
{
    for (int i = 0; i < group->count; i++) {
        const Stage *stage = group->stages[i];
        for (int k = 0; k < (reads ? stage->read_count : stage->write_count); k++)
            if (regions_meet(region, &(reads ? stage->reads : stage->writes)[k].region))
                return true;
    }
    return false;
}

bool group_reads(const StageGroup *group, const Buffer *buffer)
{
    for (int i = 0; i < group->count; i++)
        for (int read = 0; read < group->stages[i]->read_count; read++)
            if (group->stages[i]->reads[read].region.buffer == buffer)
                return true;
    return false;
}

const Buffer *group_patched_array(const StageGroup *group, int number)
{
    const Stage *stage = group->stages[number];
    if (!stage->patches || stage->write_count != 1 || stage->store_count != 1)
        return NULL;
    g_autoptr(Arena) arena = arena_new();
    Span interior[MAX_RANK];
    stage_interior(stage, interior);
    const Stage *inside = stage_specialise(arena, stage, interior, (Copies){0}, (Copies){0});
    const Buffer *buffer =
        inside->code_count == 1 && inside->read_count == 1 ? inside->reads->region.buffer : NULL;
    bool copies = buffer && shape_equal(&buffer->shape, &stage->writes->region.buffer->shape);
    for (int axis = 0; copies && axis < buffer->shape.rank; axis++)
        copies = inside->reads->at[axis].axis == inside->writes->at[axis].axis &&
                 inside->reads->at[axis].scale == inside->writes->at[axis].scale &&
                 access_offset_between(inside->reads, inside->writes, axis) == 0;
    StageGroup later = {group->stages + number + 1, group->count - number - 1};
    return copies && !group_reads(&later, buffer) ? buffer : NULL;
}
