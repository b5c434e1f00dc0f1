#include "opt/budget.h"

#include "ir/queries.h"
#include "opt/parts.h"
#include "schedule/levels.h"
#include "schedule/limits.h"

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

Budget budget_of(const Stage *stage, Offset halo)
{
    int channels = plane_of(&stage->domain).channels;
    Budget budget = {
        .instructions = stage->code_count, .reduced = stage->reduced, .halo_y = halo.dy, .halo_x = halo.dx};
    budget.repeated = stage_work(stage) * 2 * halo.dx / WINDOW_LANES;
    budget.sealed = stage_has(stage, OP_SHIFT, OP_SHIFT);
    for (int i = 0; i < stage->code_count; i++)
        budget.parameter_bytes +=
            stage->code[i].op == OP_UNIFORM ? (int)MAX(scalar_size(stage->code[i].type), sizeof(float)) : 0;
    budget.parameter_bytes += BUFFER_BYTES * stage->write_count;

    for (int i = 0; i < stage->read_count; i++) {
        const Buffer *buffer = stage->reads[i].region.buffer;
        bool first = true;
        for (int j = 0; j < i && first; j++)
            first = stage->reads[j].region.buffer != buffer;
        int radius_y = 0, radius_x = 0;
        for (int j = i; j < stage->read_count && first; j++) {
            Subscript centre[MAX_RANK];
            Offset offset;
            if (stage->reads[j].region.buffer != buffer)
                continue;
            if (!read_offset(&stage->domain, &stage->reads[j], &offset, centre)) {
                budget.irregular = true;
                continue;
            }
            for (int axis = 0; axis < buffer->shape.rank; axis++)
                budget.planes =
                    budget.planes || (centre[axis].border != BORDER_NONE && centre[axis].axis >= 0 &&
                                      centre[axis].axis < plane_of(&stage->domain).y);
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

const char *budget_review(const Target *target, const Budget *estimate, const Stage *stage)
{
    Budget budget = *estimate;
    budget.instructions = stage->code_count;
    budget.parameter_bytes = budget_of(stage, (Offset){0}).parameter_bytes;
    budget.stencil = stage_has(stage, OP_SHIFT, OP_SHIFT);
    if (budget.stencil) {
        g_autoptr(Levels) levels = levels_new(stage, plane_of(&stage->domain).x);
        budget.window = levels_registers(levels) * plane_of(&stage->domain).channels;
        for (int level = 0; level < levels->count; level++) {
            budget.halo_y = MAX(budget.halo_y, levels->halos[level].y);
            budget.halo_x = MAX(budget.halo_x, levels->halos[level].x);
        }
    }
    return budget_objection(target, &stage->domain, &budget);
}

bool budget_wants_stencil(const Target *target, const Shape *domain, const Budget *budget)
{
    /* A GPU finds other planes in its cache only if it goes through the volume in order, a row at a time. */
    bool in_order = budget->planes && !target->cpu;
    return budget->stencil ||
           (!in_order && !budget->sealed && budget->bordered && !stencil_objection(target, domain, budget));
}
