#include "ir/loop.h"

void region_offer(Region *region, bool writes, RegionVisitor *visit, void *data)
{
    if (region->buffer)
        visit(region, writes, data);
}

void loop_visit(Loop *loop, RegionVisitor *visit, void *data)
{
    for (int i = 0; i < loop->carry_count; i++) {
        region_offer(&loop->carries[i].init, false, visit, data);
        region_offer(&loop->carries[i].next, false, visit, data);
    }
    region_offer(&loop->control.given, false, visit, data);
    region_offer(&loop->until, false, visit, data);
    for (int i = 0; i < loop->carry_count; i++) {
        region_offer(&loop->carries[i].final, true, visit, data);
        region_offer(&loop->carries[i].spare, true, visit, data);
    }
    region_offer(&loop->steps, true, visit, data);
}

bool loop_is_plain(const Loop *loop)
{
    for (int i = 0; i < loop->carry_count; i++)
        if (loop->carries[i].keeps || loop->carries[i].primed)
            return false;
    return !loop->until.buffer && !loop->steps.buffer && !loop->control.formula;
}

const Carried *loop_carry(const Loop *loop, const Buffer *buffer, bool next)
{
    for (int i = 0; loop && i < loop->carry_count; i++)
        if ((next ? loop->carries[i].next : loop->carries[i].current).buffer == buffer)
            return &loop->carries[i];
    return NULL;
}
