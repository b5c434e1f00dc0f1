#include "schedule/window.h"

#include "ir/queries.h"
#include "schedule/levels.h"
#include "schedule/limits.h"

#include <string.h>

enum {
    /* Beyond this a GPU runs too few work-items at once to hide its latency. */
    MOST_REGISTERS = 136,
    /* Beyond this a CPU's lines outgrow its caches. */
    MOST_CPU_WINDOW = 4000,
};

Plane plane_of(const Shape *domain)
{
    int x = last_long_axis(domain, domain->rank);
    return x < 0 || domain->dims[x] < NARROWEST_STENCIL ? (Plane){-1, -1}
                                                        : (Plane){last_long_axis(domain, x), x};
}

/* A subscript that cannot leave its box has no use for a border, and an index that is always 0 is no index.
 */
static Subscript simplified(const Shape *domain, Subscript at, int64_t extent)
{
    if (at.axis >= 0 && domain->dims[at.axis] == 1)
        at.axis = -1;
    at.scale = at.axis < 0 ? 0 : at.scale;
    int64_t travel = at.axis < 0 ? 0 : at.scale * (domain->dims[at.axis] - 1);
    if (at.value < 0 && at.offset + MIN(travel, 0) >= 0 && at.offset + MAX(travel, 0) < extent)
        at.border = BORDER_NONE;
    return at;
}

bool read_offset(const Shape *domain, const Access *read, Offset *offset, Subscript centre[MAX_RANK])
{
    Plane plane = plane_of(domain);
    Shape box = box_shape(&read->region);
    unsigned seen = 0, shifted = 0, repeated = 0;
    bool gathers = false;
    *offset = (Offset){0};
    for (int axis = 0; axis < box.rank; axis++) {
        Subscript at = centre[axis] = simplified(domain, read->at[axis], box.dims[axis]);
        gathers = gathers || at.value >= 0;
        if (at.axis < 0 || (at.axis != plane.x && at.axis != plane.y))
            continue;
        repeated |= seen & 1U << at.axis;
        seen |= 1U << at.axis;
        if (at.border == BORDER_NONE || at.value >= 0)
            continue;
        if (at.scale != 1 || box.dims[axis] != domain->dims[at.axis] ||
            ABS(at.offset) > (at.axis == plane.x ? LONGEST_OFFSET : WIDEST_HALO) ||
            2 * ABS(at.offset) >= box.dims[axis])
            return false;
        *(at.axis == plane.x ? &offset->dx : &offset->dy) = (int)at.offset;
        *(at.axis == plane.x ? &offset->border_x : &offset->border_y) = at.border;
        centre[axis] = (Subscript){at.axis, -1, 1};
        shifted |= 1U << at.axis;
    }
    return !shifted || (!gathers && !(shifted & repeated));
}

bool read_follows(const Shape *domain, const Access *read, const Access *write, Offset *offset)
{
    Subscript centre[MAX_RANK];
    if (read->region.moves || write->region.moves ||
        memcmp(read->region.box, write->region.box,
               (size_t)write->region.buffer->shape.rank * sizeof(Span)) != 0 ||
        !read_offset(domain, read, offset, centre))
        return false;
    Shape box = box_shape(&read->region);
    for (int axis = 0; axis < box.rank; axis++) {
        Subscript a = centre[axis], b = simplified(domain, write->at[axis], box.dims[axis]);
        if (a.axis != b.axis || a.scale != b.scale || a.offset != b.offset || a.value >= 0 ||
            a.border != BORDER_NONE)
            return false;
    }
    return true;
}

static const char *objection_to(const Target *target, const Stage *stage, const Levels *levels)
{
    Plane plane = plane_of(&stage->domain);
    unsigned wraps = 0, ends = 0;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        if (instr->op == OP_SHIFT)
            *(instr->border == BORDER_WRAP ? &wraps : &ends) |= 1U << instr->axis;
    if (wraps & ends)
        return "a wrapping border meets another kind along the same axis";
    Halo halo = {0};
    for (int level = 0; level < levels->count; level++)
        halo = (Halo){MAX(halo.y, levels->halos[level].y), MAX(halo.x, levels->halos[level].x)};
    if (halo.x > (target->cpu ? WIDEST_HALO : 4 * WINDOW_LANES) || halo.y > WIDEST_HALO ||
        (halo.y > 0 && 2 * halo.y > stage->domain.dims[plane.y]) ||
        stage->domain.dims[plane.x] < narrowest_stencil(halo.x < 4   ? 4
                                                        : halo.x < 8 ? 8
                                                                     : 16,
                                                        halo.x))
        return "the windows would overlap too much";
    if (levels_registers(levels) > (target->cpu ? MOST_CPU_WINDOW : MOST_REGISTERS))
        return target->cpu ? "their rows would not fit the cache" : "their rows would not fit the registers";
    return NULL;
}

const char *window_cost(const Target *target, const Stage *stage, Cost *cost)
{
    if (stage->code_count > MOST_INSTRUCTIONS)
        return "the kernel is long enough already";
    if (stage_has(stage, OP_REDUCE_SUM, OP_RESULT))
        return "a window holds no reduction or loop";
    g_autoptr(Levels) levels = levels_new(stage, plane_of(&stage->domain).x);
    g_autofree unsigned *variation = stage_variation(stage);
    g_autofree double *counts = stage_frequencies(target, stage, target_lanes(target));
    double points = (double)shape_count(&stage->domain), operations = 2.0 * stage->store_count;
    for (int value = 0; value < stage->code_count; value++) {
        int level = levels->level_of[value];
        /* A GPU's work-item computes its own halo. */
        double overlap = level < 0 ? 0 : target->cpu ? 1 : 1 + 2.0 * levels->halos[level].x / WINDOW_LANES;
        operations += overlap * counts[value] * instr_operations(target, stage, value, variation);
    }
    operations += target->cpu ? 2.0 * levels->line_count + 4.0 * levels->count : 0;
    /* With few registers, the last three vectors of each line spill. */
    int vectors = 0;
    for (const Line *line = levels->lines; line < levels->lines + levels->line_count; line++)
        vectors += line->radius_x > 0 ? 4 : 0;
    operations *= target->cpu ? CLAMP(2.0 * vectors / target->vector_registers, 1,
                                      target->vector_registers < 32 ? 2 : 1.2)
                              : 1;
    *cost = (Cost){stage_bytes(stage, NULL), 1.125 * points * operations, points / WINDOW_LANES};
    return objection_to(target, stage, levels);
}
