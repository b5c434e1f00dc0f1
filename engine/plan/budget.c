#include "plan/budget.h"

#include "codegen/code.h"
#include "codegen/stages.h"
#include "codegen/tuning.h"
#include "plan/parts.h"

enum {
    /* What the generator adds for loops, and a margin for the estimate. */
    SPARE_BYTES = 256,
    /* Beyond this a GPU runs too few work-items at once to hide its latency. */
    MOST_REGISTERS = 136,
    /* What a GPU can compute while it writes an element and reads it back. */
    MOST_REPEATED = 100,
    /* Beyond this a CPU's lines outgrow its caches. */
    MOST_CPU_WINDOW = 4000,
};

static void add_border(Budget *budget, int offset, Border border, unsigned axis)
{
    if (offset != 0)
        *(border == BORDER_WRAP ? &budget->wraps : &budget->ends) |= axis;
}

Budget budget_of(const Map *map, Offset halo)
{
    int channels = plane_of(&map->domain).channels;
    Budget budget = {
        .instructions = map->code_count, .reduced = map->reduced, .halo_y = halo.dy, .halo_x = halo.dx};
    budget.repeated = map_work(map) * 2 * halo.dx / WINDOW_LANES;
    budget.sealed = map_has(map, OP_SHIFT, OP_SHIFT);
    for (int i = 0; i < map->code_count; i++)
        budget.parameter_bytes +=
            map->code[i].op == OP_UNIFORM ? (int)MAX(scalar_size(map->code[i].type), sizeof(float)) : 0;
    budget.parameter_bytes += BUFFER_BYTES * map->write_count;

    for (int i = 0; i < map->read_count; i++) {
        const Buffer *buffer = map->reads[i].region.buffer;
        bool first = true;
        for (int j = 0; j < i && first; j++)
            first = map->reads[j].region.buffer != buffer;
        int radius_y = 0, radius_x = 0;
        for (int j = i; j < map->read_count && first; j++) {
            Subscript centre[MAX_RANK];
            Offset offset;
            if (map->reads[j].region.buffer != buffer)
                continue;
            if (!read_offset(&map->domain, &map->reads[j], &offset, centre)) {
                budget.irregular = true;
                continue;
            }
            for (int axis = 0; axis < buffer->shape.rank; axis++)
                budget.planes =
                    budget.planes || (centre[axis].border != BORDER_NONE && centre[axis].axis >= 0 &&
                                      centre[axis].axis < plane_of(&map->domain).y);
            radius_y = MAX(radius_y, ABS(offset.dy));
            radius_x = MAX(radius_x, ABS(offset.dx));
            add_border(&budget, offset.dy, offset.border_y, 1);
            add_border(&budget, offset.dx, offset.border_x, 2);
        }
        budget.parameter_bytes += first ? BUFFER_BYTES : 0;
        budget.bordered = budget.bordered || radius_y + radius_x > 0;
        budget.halo_y = MAX(budget.halo_y, halo.dy + radius_y);
        budget.halo_x = MAX(budget.halo_x, halo.dx + radius_x);
        int words = type_part_count(buffer->type) *
                    (buffer->type.kind != TYPE_RECORD && scalar_size(buffer->type.scalar) > 4 ? 2 : 1);
        budget.window += 2 * radius_y * (WINDOW_LANES + 2 * (halo.dx + radius_x)) * words * channels;
    }
    return budget;
}

Budget budget_sum(Budget a, Budget b)
{
    return (Budget){a.instructions + b.instructions,
                    a.parameter_bytes + b.parameter_bytes,
                    a.reduced | b.reduced,
                    a.stencil || b.stencil,
                    a.rows || b.rows,
                    a.bordered || b.bordered,
                    a.irregular || b.irregular,
                    a.wraps | b.wraps,
                    a.ends | b.ends,
                    MAX(a.halo_y, b.halo_y),
                    MAX(a.halo_x, b.halo_x),
                    a.window + b.window,
                    MAX(a.repeated, b.repeated),
                    a.planes || b.planes,
                    a.sealed || b.sealed};
}

static const char *stencil_objection(const Target *target, const Shape *domain, const Budget *budget)
{
    Plane plane = plane_of(domain);
    if (budget->reduced)
        return "a kernel is either a stencil or a reduction";
    if (budget->irregular)
        return "one of them reads too far past an edge";
    if (budget->wraps & budget->ends)
        return "a wrapping border meets another kind along the same axis";
    if (budget->halo_x > (target->cpu ? WIDEST_HALO : 4 * WINDOW_LANES) || budget->halo_y > WIDEST_HALO ||
        (budget->halo_y > 0 && 2 * budget->halo_y > domain->dims[plane.y]) ||
        domain->dims[plane.x] < narrowest_stencil(budget->halo_x < 4   ? 4
                                                  : budget->halo_x < 8 ? 8
                                                                       : 16,
                                                  budget->halo_x))
        return "the tiles would overlap too much";
    if (!target->cpu && budget->repeated > MOST_REPEATED)
        return "computing the overlap of tiles twice would cost more than storing it";
    if (budget->window > (target->cpu ? MOST_CPU_WINDOW : MOST_REGISTERS))
        return target->cpu ? "their rows would not fit the cache" : "their rows would not fit the registers";
    return NULL;
}

const char *budget_objection(const Target *target, const Shape *domain, const Budget *budget)
{
    if (budget->sealed)
        return "one of them is a fused stencil already";
    if (budget->instructions > MOST_INSTRUCTIONS)
        return "the kernel is long enough already";
    if ((size_t)budget->parameter_bytes + SPARE_BYTES > target->parameter_bytes)
        return "the kernel would take too many arguments";
    if (budget->stencil)
        return stencil_objection(target, domain, budget);
    int x = last_long_axis(domain, domain->rank);
    bool along_rows = x >= 0 && budget->reduced >> x & 1;
    if (budget->rows && (!along_rows || reduction_parts(target, domain, budget->reduced) > 1))
        return "the reduction is not over rows that fit the cache";
    if (budget->reduced && (!along_rows || !target->cpu) && (budget->bordered || budget->irregular))
        return "a stencil is faster outside the reduction";
    return NULL;
}

const char *budget_review(const Target *target, const Budget *estimate, const Map *map)
{
    Budget budget = *estimate;
    budget.instructions = map->code_count;
    budget.parameter_bytes = budget_of(map, (Offset){0}).parameter_bytes;
    budget.stencil = map_has(map, OP_SHIFT, OP_SHIFT);
    if (budget.stencil) {
        g_autoptr(Stages) stages = stages_new(map, plane_of(&map->domain).x);
        budget.window = stages_registers(stages) * plane_of(&map->domain).channels;
        for (int stage = 0; stage < stages->count; stage++) {
            budget.halo_y = MAX(budget.halo_y, stages->halos[stage].y);
            budget.halo_x = MAX(budget.halo_x, stages->halos[stage].x);
        }
    }
    return budget_objection(target, &map->domain, &budget);
}

bool budget_wants_stencil(const Target *target, const Shape *domain, const Budget *budget)
{
    /* A GPU finds other planes in its cache only if it goes through the volume in order, a row at a time. */
    bool in_order = budget->planes && !target->cpu;
    return budget->stencil ||
           (!in_order && !budget->sealed && budget->bordered && !stencil_objection(target, domain, budget));
}
