#include "schedule/window.h"

#include "ir/bounds.h"
#include "ir/queries.h"

#include "schedule/limits.h"

#include <math.h>

enum {
    /* Beyond this a GPU runs too few work-items at once to hide its latency. */
    MOST_REGISTERS = 136,
    /* With this many a GPU's arithmetic is taken to run at half speed. */
    CROWDING_WORDS = 640,
    GPU_ITEMS_PER_UNIT = 896,
    SPARE_WORDS = 50,
    LARGE_SIDE = 8192,
};

Plane plane_of(const Shape *domain)
{
    int x = last_long_axis(domain, domain->rank);
    return x < 0 || domain->dims[x] < NARROWEST_STENCIL ? (Plane){-1, -1}
                                                        : (Plane){last_long_axis(domain, x), x};
}

/* A subscript that cannot leave its box has no use for a border, and an index that is always 0 is no
 * index. */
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
    if (read->region.moves || write->region.moves || !read_offset(domain, read, offset, centre))
        return false;
    Shape box = box_shape(&write->region);
    for (int axis = 0; axis < box.rank; axis++) {
        Subscript a = centre[axis], b = simplified(domain, write->at[axis], box.dims[axis]);
        Span from = read->region.box[axis], to = write->region.box[axis];
        if (a.axis != b.axis || a.scale != b.scale || from.lo + a.offset != to.lo + b.offset ||
            a.value >= 0 || a.border != BORDER_NONE ||
            ((a.axis >= 0 || b.value >= 0) && !box_equal(1, &from, &to)))
            return false;
    }
    return true;
}

static const char *objection_to(const Stage *stage, const Levels *levels)
{
    Plane plane = plane_of(&stage->domain);
    unsigned wraps = 0, ends = 0;
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++)
        if (instr->op == OP_SHIFT)
            *(instr->border == BORDER_WRAP ? &wraps : &ends) |= 1U << instr->axis;
    if (wraps & ends)
        return "a wrapping border meets another kind along the same axis";
    int across = halo_x(levels->halo), down = MAX(levels->halo.above, levels->halo.below);
    if (across > WIDEST_HALO || down > WIDEST_HALO || (down > 0 && 2 * down > stage->domain.dims[plane.y]) ||
        stage->domain.dims[plane.x] < WINDOW_LANES + 2 * round_up(across, WINDOW_LANES))
        return "the windows would overlap too much";
    return NULL;
}

/* The words that a work-item keeps from row to row. */
static int kept_words(const Levels *levels, WindowCut cut)
{
    const Stage *stage = levels->stage;
    g_autofree unsigned *variation = stage_variation(stage);
    int words = 0;
    /* Weights are loaded once, and a few of them fit among the registers that are spare. */
    for (int value = 0; value < stage->code_count; value++)
        words += stage->code[value].op == OP_LOAD && !variation[value];
    words = MAX(words - SPARE_WORDS, 0);
    for (const Line *line = levels->lines; line < levels->lines + levels->line_count; line++)
        words += (line->rows - 1) * (cut.lanes + (cut.exchanges ? 1 : 2) * window_halo(cut, levels, line)) *
                 (scalar_size(levels->stage->code[line->value].type) > sizeof(float) ? 2 : 1);
    return words;
}

/* The local memory through which a warp passes its columns, where it has no quicker way. */
static size_t passed_bytes(const Levels *levels, WindowCut cut)
{
    size_t bytes = 0;
    for (const Line *line = levels->lines; line < levels->lines + levels->line_count; line++)
        bytes +=
            line->radius_x > 0 ? MAX(scalar_size(levels->stage->code[line->value].type), sizeof(float)) : 0;
    return bytes * (size_t)cut.lanes * WARP;
}

/* For one point, with `spread` more for each column of a level's halo. */
static double level_operations(const Target *target, const Levels *levels, double spread)
{
    const Stage *stage = levels->stage;
    g_autofree unsigned *variation = stage_variation(stage);
    g_autofree double *counts = stage_frequencies(target, stage, target_lanes(target));
    double operations = 2.0 * stage->store_count;
    Span interior[MAX_RANK];
    g_autoptr(Arena) arena = arena_new();
    /* The interior has code of its own, without the choices of the rim. */
    const int *choices = NULL;
    if (stage_has(stage, OP_SELECT, OP_SELECT)) {
        stage_interior(stage, interior);
        choices = stage_choices(arena, stage, interior);
    }
    const bool *needed = stage_computed(arena, stage, choices);
    for (int value = 0; value < stage->code_count; value++) {
        int level = levels->level_of[value];
        if (needed[value] && level >= 0)
            operations += (1 + spread * (levels->halos[level].left + levels->halos[level].right)) *
                          counts[value] * instr_operations(target, stage, value, variation);
    }
    return operations;
}

/* Completes the cut for so many rows of a width. Bands are as tall as leaves enough work-items. */
static Cost cost_at_size(const Target *target, const Levels *levels, WindowCut *cut, int64_t rows,
                         int64_t width)
{
    int64_t halo = levels->halo.above + levels->halo.below;
    cut->overlap = cut->exchanges ? (int)round_up(halo_x(levels->halo), WINDOW_LANES) : 0;
    int useful = WARP * cut->lanes - 2 * cut->overlap;
    if (kept_words(levels, *cut) > MOST_REGISTERS || 2 * useful < WARP * cut->lanes ||
        (cut->exchanges ? MIN(target->group_size, target->group_dims[0]) < WARP ||
                              passed_bytes(levels, *cut) >= target->local_bytes
                        : halo_x(levels->halo) > 4 * WINDOW_LANES))
        return (Cost){INFINITY, INFINITY, 1};
    cut->warps = ceil_div(width, useful);
    int64_t most = 8 * MAX(halo, 2), wanted = (int64_t)GPU_ITEMS_PER_UNIT * target->compute_units;
    cut->band = levels->axis_y < 0 ? 1 : CLAMP(rows * cut->warps * WARP / wanted, MIN(halo + 2, most), most);
    double operations =
        level_operations(target, levels, cut->exchanges ? 0 : 1.0 / cut->lanes) + 8.0 / cut->lanes;
    for (const Line *line = levels->lines; line < levels->lines + levels->line_count && cut->exchanges;
         line++)
        operations += 4.0 * line->radius_x / cut->lanes;
    /* The more registers, the fewer warps there are to hide each other's waits. */
    operations *= 1 + (double)kept_words(levels, *cut) / CROWDING_WORDS;
    double points = (double)(rows * cut->warps * WARP * cut->lanes) * (1 + (double)halo / (double)cut->band);
    /* Most of what neighbours both read is still in the cache. */
    return (Cost){stage_bytes(levels->stage, NULL) * (0.8 * (double)(rows * width) + 0.2 * points) /
                      (double)shape_count(&levels->stage->domain),
                  points * operations, points / WINDOW_LANES};
}

static Cost gpu_cost(const Target *target, const Levels *levels, WindowCut *cut)
{
    const Shape *domain = &levels->stage->domain;
    int64_t width = domain->dims[levels->axis_x];
    return cost_at_size(target, levels, cut, shape_count(domain) / width, width);
}

/* Each cut is other source, so the best for a large picture serves every size at which none is a tenth or a
 * microsecond better. */
WindowCut window_cut(const Target *target, const Levels *levels)
{
    WindowCut cuts[] = {{WINDOW_LANES}, {WINDOW_LANES, true}, {WINDOW_LANES / 2, true}};
    double large[G_N_ELEMENTS(cuts)], own[G_N_ELEMENTS(cuts)];
    int usual = 0, best = 0;
    for (int i = 0; i < (halo_x(levels->halo) > 0 ? (int)G_N_ELEMENTS(cuts) : 1); i++) {
        large[i] = cost_seconds(target, cost_at_size(target, levels, &cuts[i], LARGE_SIDE, LARGE_SIDE));
        own[i] = cost_seconds(target, gpu_cost(target, levels, &cuts[i]));
        usual = large[i] < large[usual] ? i : usual;
        best = own[i] < own[best] ? i : best;
    }
    return cuts[own[best] < MAX(0.9 * own[usual], own[usual] - 1e-6) ? best : usual];
}

const char *window_cost(const Target *target, const Stage *stage, Cost *cost)
{
    if (stage->code_count > MOST_INSTRUCTIONS)
        return "the kernel is long enough already";
    if (stage_has(stage, OP_REDUCE_SUM, OP_RESULT))
        return "a window holds no reduction or loop";
    g_autoptr(Levels) levels = levels_new(stage, plane_of(&stage->domain).x);
    const char *objection = objection_to(stage, levels);
    if (objection)
        return objection;

    WindowCut cut = window_cut(target, levels);
    *cost = gpu_cost(target, levels, &cut);
    return isinf(cost->bytes) ? "their rows would not fit the registers" : NULL;
}
