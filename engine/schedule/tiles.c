#include "schedule/tiles.h"

#include "ir/bounds.h"
#include "ir/queries.h"
#include "schedule/limits.h"
#include "schedule/tile_stages.h"
#include "schedule/unwrap.h"

#include <math.h>
#include <string.h>

enum {
    MOST_TILES = 2048,    /* along one axis */
    ROW_OPERATIONS = 300, /* what a CPU spends on starting a row and on its ends */

    GPU_SLOWDOWN = 2, /* from barriers, idle work-items and the few groups that fit a compute unit */
    SHRINKINGS = 24,
    LEAST_CPU_TILE = 1 << 15, /* points */
};

/* Spans by probe and axis. A probe is one place along one axis of the grid, with all of the other axes. */
typedef Span (*Spans)[MAX_RANK];

typedef struct {
    Arena *arena;
    const Target *target;
    Tiling *tiling;
    Shape frame, tile;
    bool slabs; /* only the first axis is cut, and the frame's second has one point */
    bool estimate;
    int firsts[MAX_RANK + 1]; /* the first probe of each axis of the grid */
    Spans *points;            /* by stage */
    Spans *needed, *held;     /* by array */
} Cutting;

static int64_t probe_place(const Cutting *cutting, int grid_axis, int probe)
{
    int64_t count = cutting->tiling->grid.dims[grid_axis], sample = probe - cutting->firsts[grid_axis];
    return cutting->estimate && count > 3 ? sample * (count - 1) / 2 : sample;
}

static Spans spans_new(const Cutting *cutting)
{
    return arena_alloc(cutting->arena, (size_t)cutting->firsts[cutting->frame.rank], sizeof(Span[MAX_RANK]));
}

/* Where a tile's own share of an axis starts. */
static int64_t share_start(const Cutting *cutting, int axis, int64_t extent, int64_t place)
{
    int64_t size = cutting->tile.dims[axis], whole = cutting->frame.dims[axis];
    if (place == cutting->tiling->grid.dims[axis])
        return extent;
    return MIN(2 * (whole - extent) <= size ? place * size : place * size * extent / whole, extent);
}

/* Gives each axis the axis of the grid that narrows it most. In the probes of any other it is then whole, so
 * that each probe holds all that any tile at that place can have. */
static void choose_extents(Cutting *cutting, const Shape *whole, Spans spans, Extent *extents, Shape *most)
{
    int probes = cutting->firsts[cutting->frame.rank];
    most->rank = whole->rank;
    for (int axis = 0; axis < whole->rank; axis++) {
        Span all = {0};
        for (int probe = 0; probe < probes; probe++)
            box_unite(1, &all, &spans[probe][axis]);
        extents[axis] = (Extent){-1, .fixed = all};
        most->dims[axis] = MAX(all.hi - all.lo, 1);
        for (int grid = 0; grid < cutting->frame.rank; grid++) {
            int64_t longest = 1;
            for (int probe = cutting->firsts[grid]; probe < cutting->firsts[grid + 1]; probe++)
                longest = MAX(longest, spans[probe][axis].hi - spans[probe][axis].lo);
            if (longest < most->dims[axis]) {
                most->dims[axis] = longest;
                extents[axis].grid_axis = grid;
            }
        }
        int own = extents[axis].grid_axis;
        for (int probe = 0; probe < probes; probe++)
            if (own < 0 || probe < cutting->firsts[own] || probe >= cutting->firsts[own + 1])
                spans[probe][axis] = all;
        extents[axis].column = cutting->tiling->columns;
        cutting->tiling->columns += own < 0 ? 0 : 2;
    }
}

static void find_points(Cutting *cutting, int number)
{
    TileStage *part = &cutting->tiling->stages[number];
    const Stage *stage = part->stage;
    Spans points = cutting->points[number] = spans_new(cutting);
    int rank = stage->domain.rank;
    for (int grid = 0; grid < cutting->frame.rank; grid++) {
        for (int probe = cutting->firsts[grid]; probe < cutting->firsts[grid + 1]; probe++) {
            int64_t place = probe_place(cutting, grid, probe);
            for (int axis = 0; axis < rank && part->escapes; axis++) {
                int64_t extent = stage->domain.dims[axis];
                points[probe][axis] = axis != grid ? (Span){0, extent}
                                                   : (Span){share_start(cutting, axis, extent, place),
                                                            share_start(cutting, axis, extent, place + 1)};
            }
            for (const Access *write = stage->writes;
                 write < stage->writes + stage->write_count && !part->escapes; write++) {
                const Span *needed =
                    cutting->needed[tiling_array_number(cutting->tiling, write->region.buffer)][probe];
                Span box[MAX_RANK];
                Access placed = access_without_turns(stage, write, (Subscript[MAX_RANK]){0});
                if (box_count(write->region.buffer->shape.rank, needed) > 0 &&
                    stage_points_for(stage, &placed, needed, box))
                    box_unite(rank, points[probe], box);
            }
            for (int axis = 1; axis < rank && stage->reduced && points[probe][0].hi > 0; axis++)
                points[probe][axis] = (Span){0, stage->domain.dims[axis]};
        }
    }
    choose_extents(cutting, &stage->domain, points, part->extents, &part->most);
}

static void find_needs(Cutting *cutting, int number)
{
    const Stage *stage = cutting->tiling->stages[number].stage;
    int count = stage->read_count + stage->write_count;
    g_autofree Spans needs = g_malloc0_n((gsize)count, sizeof(Span[MAX_RANK]));
    for (int probe = 0; probe < cutting->firsts[cutting->frame.rank]; probe++) {
        if (box_count(stage->domain.rank, cutting->points[number][probe]) == 0)
            continue;
        stage_needs(stage, cutting->points[number][probe], needs);
        for (int i = 0; i < count; i++) {
            const Buffer *buffer = stage_access(stage, i)->region.buffer;
            int array = tiling_array_number(cutting->tiling, buffer);
            if (array >= 0)
                box_unite(buffer->shape.rank, cutting->held[array][probe], needs[i]);
            if (array >= 0 && i < stage->read_count)
                box_unite(buffer->shape.rank, cutting->needed[array][probe], needs[i]);
        }
    }
}

static bool stage_touches(const Stage *stage, const Buffer *buffer)
{
    for (int i = 0; i < stage->read_count + stage->write_count; i++)
        if (stage_access(stage, i)->region.buffer == buffer)
            return true;
    return false;
}

/* An array takes over a slot whose last user came before its first. Returns the bytes of all. */
static double assign_slots(Cutting *cutting)
{
    Tiling *tiling = cutting->tiling;
    int *busy_until = ARENA_NEW(cutting->arena, int, tiling->array_count);
    tiling->slots = ARENA_NEW(cutting->arena, TileSlot, tiling->array_count);
    tiling->slot_count = 0;
    for (TileArray *array = tiling->arrays; array < tiling->arrays + tiling->array_count; array++) {
        int first = -1, last = 0, slot = 0;
        for (int i = 0; i < tiling->stage_count; i++) {
            last = stage_touches(tiling->stages[i].stage, array->buffer) ? i : last;
            first =
                first < 0 && last == i && stage_touches(tiling->stages[i].stage, array->buffer) ? i : first;
        }
        Scalar scalar = array->buffer->type.scalar;
        while (slot < tiling->slot_count &&
               (busy_until[slot] >= first || tiling->slots[slot].scalar != scalar))
            slot++;
        tiling->slot_count = MAX(tiling->slot_count, slot + 1);
        int64_t count =
            shape_count(&array->layout) * (int64_t)(type_size(array->buffer->type) / scalar_size(scalar));
        tiling->slots[array->slot = slot] = (TileSlot){scalar, MAX(tiling->slots[slot].count, count)};
        busy_until[slot] = last;
    }
    double bytes = 0;
    for (const TileSlot *slot = tiling->slots; slot < tiling->slots + tiling->slot_count; slot++)
        bytes += (double)slot->count * (double)scalar_size(slot->scalar) + 64;
    return bytes;
}

/* Infers every box for the tile in hand, and returns the bytes that a tile keeps. */
static double cut(Cutting *cutting)
{
    Tiling *tiling = cutting->tiling;
    tiling->grid.rank = cutting->frame.rank;
    tiling->columns = 0;
    for (int axis = 0; axis < cutting->frame.rank; axis++) {
        int64_t count = tiling->grid.dims[axis] =
            ceil_div(cutting->frame.dims[axis], cutting->tile.dims[axis]);
        cutting->firsts[axis + 1] = cutting->firsts[axis] + (int)(cutting->estimate ? MIN(count, 3) : count);
    }
    for (int i = 0; i < tiling->array_count; i++) {
        cutting->needed[i] = spans_new(cutting);
        cutting->held[i] = spans_new(cutting);
    }
    for (int i = tiling->stage_count; i-- > 0;) {
        find_points(cutting, i);
        find_needs(cutting, i);
    }
    for (TileArray *array = tiling->arrays; array < tiling->arrays + tiling->array_count; array++) {
        choose_extents(cutting, &array->buffer->shape, cutting->held[array - tiling->arrays], array->extents,
                       &array->layout);
        int64_t *row = &array->layout.dims[MAX(array->layout.rank - 1, 0)];
        *row = cutting->target->cpu && *row > LONGEST_OFFSET ? round_up(*row, 16) : *row;
    }
    return assign_slots(cutting);
}

static void tabulate(const Cutting *cutting, const Extent *extents, int rank, Spans spans)
{
    const Tiling *tiling = cutting->tiling;
    for (int axis = 0; axis < rank; axis++) {
        int grid = extents[axis].grid_axis;
        for (int place = 0; grid >= 0 && place < tiling->grid.dims[grid]; place++) {
            int32_t *cell = &tiling->bounds[place * tiling->columns + extents[axis].column];
            cell[0] = (int32_t)spans[cutting->firsts[grid] + place][axis].lo;
            cell[1] = (int32_t)spans[cutting->firsts[grid] + place][axis].hi;
        }
    }
}

static void weigh(const Cutting *cutting)
{
    Tiling *tiling = cutting->tiling;
    const Target *target = cutting->target;
    double tiles = 1;
    for (int axis = 0; axis < cutting->frame.rank; axis++)
        tiles *= (double)cutting->frame.dims[axis] / (double)cutting->tile.dims[axis];
    tiling->cost =
        (Cost){.points = (double)shape_count(&tiling->grid) * (target->cpu ? CPU_ITEM_WORTH : GPU_GROUP)};
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    for (const TileStage *part = tiling->stages; part < tiling->stages + tiling->stage_count; part++) {
        const Stage *stage = part->stage;
        double points = tiles * (double)shape_count(&part->most),
               overlap = points / (double)shape_count(&stage->domain);
        int last = part->most.rank - 1;
        bool fixed = last > 0 && stage->domain.dims[last] <= FIXED_ROW;
        tiling->cost.operations +=
            !part->in_place * overlap * stage_cost(target, stage).operations *
                (target->cpu ? 1 : GPU_SLOWDOWN) +
            points * (target->cpu ? !fixed * ROW_OPERATIONS * 8.0 / (double)part->most.dims[last] + 2 : 10);
        for (int i = 0; i < stage->read_count + stage->write_count; i++) {
            const Buffer *buffer = stage_access(stage, i)->region.buffer;
            /* Half of what neighbouring tiles both read is still in the cache. */
            if (tiling_array_number(tiling, buffer) < 0 && g_hash_table_add(counted, (void *)buffer))
                tiling->cost.bytes += stage_bytes(stage, buffer) * (1 + overlap) / 2;
        }
    }
}

/* Shrinks the axis along which that adds least overlap. Rows stay long enough for vectors or warps. */
static bool shrink(Cutting *cutting, double excess)
{
    const Tiling *tiling = cutting->tiling;
    int last = cutting->frame.rank - 1, best = -1;
    double best_room = 0;
    for (int axis = 0; axis <= last; axis++) {
        int64_t size = cutting->tile.dims[axis], halo = 0,
                least = axis < last            ? 1
                        : cutting->target->cpu ? 128
                                               : WARP;
        for (const TileStage *part = tiling->stages; part < tiling->stages + tiling->stage_count; part++)
            if (part->most.rank == last + 1 &&
                2 * ABS(part->stage->domain.dims[axis] - cutting->frame.dims[axis]) <= size)
                halo = MAX(halo, part->most.dims[axis] - size);
        double room = (double)size / ((double)halo + (axis < last ? 0.5 : cutting->target->cpu ? 128 : 4));
        if (size > least && room > best_room) {
            best = axis;
            best_room = room;
        }
    }
    if (best < 0)
        return false;
    int64_t extent = cutting->frame.dims[best], size = cutting->tile.dims[best],
            grain = best < last            ? 1
                    : cutting->target->cpu ? 16
                                           : 8;
    int64_t smaller = excess > 2 ? size / 2 : MIN(size * 4 / 5, size - 1);
    /* Tiles of one size, with no sliver at the end. */
    int64_t even = round_up(ceil_div(extent, ceil_div(extent, smaller)), grain);
    cutting->tile.dims[best] = even < size ? even : MAX(smaller / grain * grain, 1);
    return true;
}

/* What a tile reads of the arrays in memory that several of its stages read. */
static double reread_bytes(const Tiling *tiling)
{
    g_autoptr(GHashTable) first_readers = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    double bytes = 0;
    for (const TileStage *part = tiling->stages; part < tiling->stages + tiling->stage_count; part++) {
        const Stage *stage = part->stage;
        for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
            const Buffer *buffer = read->region.buffer;
            const TileStage *first = g_hash_table_lookup(first_readers, buffer);
            if (!first)
                g_hash_table_insert(first_readers, (void *)buffer, (void *)part);
            else if (first != part && buffer->id >= 0 && g_hash_table_add(counted, (void *)buffer))
                bytes += stage_bytes(stage, buffer) * (double)shape_count(&part->most) /
                         (double)shape_count(&stage->domain);
        }
    }
    return bytes;
}

static bool fit(Cutting *cutting)
{
    const Target *target = cutting->target;
    double room = target->cpu ? MIN((double)target->l2_bytes * 0.7, 1 << 20)
                              : MIN((double)target->local_bytes - 1024, 46 << 10);
    /* Small arrays get as few tiles as there are cores, since smaller ones would be mostly overlap. */
    double each = (double)shape_count(&cutting->frame);
    for (int i = 0; i < cutting->tiling->stage_count && cutting->slabs; i++)
        each = MAX(each, (double)shape_count(&cutting->tiling->stages[i].stage->domain));
    each /= target->compute_units;
    double wanted = (target->cpu ? CLAMP(floor(each / LEAST_CPU_TILE), 1, 8) : 4.0) * target->compute_units;
    int last = cutting->frame.rank - 1;
    cutting->tile.rank = last + 1;
    for (int axis = 0; axis <= last; axis++) {
        int64_t most = last == 0 || cutting->slabs ? 1 << 15
                       : axis == last              ? (target->cpu ? 2048 : 128)
                       : last == 1                 ? 128
                                                   : 32;
        int64_t extent = cutting->frame.dims[axis];
        cutting->tile.dims[axis] =
            MIN(round_up(ceil_div(extent, ceil_div(extent, most)), axis == last ? 16 : 1), extent);
    }
    for (int round = 0; round < SHRINKINGS; round++) {
        double bytes = cut(cutting);
        if (cutting->slabs)
            bytes += reread_bytes(cutting->tiling);
        double excess = MAX(bytes / room, wanted / (double)shape_count(&cutting->tiling->grid));
        for (int axis = 0; axis <= last; axis++)
            if (cutting->tiling->grid.dims[axis] > MOST_TILES)
                return false;
        if (excess <= 1 && cutting->estimate)
            return true;
        if (!shrink(cutting, excess))
            return false;
    }
    return false;
}

Tiling *tiling_new(Arena *arena, const Target *target, const StageGroup *group, bool estimate,
                   const char **objection)
{
    Tiling *tiling = ARENA_NEW(arena, Tiling, 1);
    StageGroup unwrapped = group_unwrap(arena, group);
    if ((*objection = tiling_list_stages(arena, target, &unwrapped, tiling)))
        return NULL;
    Cutting cutting = {arena,
                       target,
                       tiling,
                       .estimate = true,
                       .points = ARENA_NEW(arena, Spans, tiling->stage_count),
                       .needed = ARENA_NEW(arena, Spans, tiling->array_count),
                       .held = ARENA_NEW(arena, Spans, tiling->array_count)};
    int instructions = 0;
    for (int i = 0; i < tiling->stage_count; i++)
        cutting.slabs = cutting.slabs || tiling->stages[i].stage->reduced;
    for (const TileStage *part = tiling->stages; part < tiling->stages + tiling->stage_count; part++) {
        const Stage *stage = part->stage;
        instructions += stage->code_count;
        if (instructions > MOST_INSTRUCTIONS)
            *objection = "the kernel is long enough already";
        for (int i = 0; i < stage->read_count + stage->write_count; i++)
            if (buffer_bytes(stage_access(stage, i)->region.buffer) > (size_t)1 << 30)
                *objection = "their arrays need 64-bit positions";
        if (!part->escapes)
            continue;
        Shape own = cutting.slabs ? (Shape){2, {stage->domain.dims[0], 1}} : stage->domain;
        if (cutting.frame.rank > 0 && cutting.frame.rank != own.rank)
            *objection = "their results differ in rank";
        for (int axis = 0; axis < own.rank; axis++)
            cutting.frame.dims[axis] = MAX(cutting.frame.dims[axis], own.dims[axis]);
        cutting.frame.rank = own.rank;
    }
    if (*objection || cutting.frame.rank == 0 || !fit(&cutting)) {
        *objection = *objection ? *objection : "no tile of them fits the cache";
        return NULL;
    }
    weigh(&cutting);
    if (estimate)
        return tiling;

    cutting.estimate = false;
    if (cut(&cutting) > (target->cpu ? 2 << 20 : (double)target->local_bytes - 256)) {
        *objection = "some of their tiles do not fit the cache";
        return NULL;
    }
    for (int axis = 0; axis < tiling->grid.rank; axis++)
        tiling->rows = MAX(tiling->rows, (int)tiling->grid.dims[axis]);
    tiling->bounds = ARENA_NEW(arena, int32_t, (size_t)tiling->rows * (size_t)tiling->columns + 1);
    for (int i = 0; i < tiling->stage_count; i++)
        tabulate(&cutting, tiling->stages[i].extents, tiling->stages[i].most.rank, cutting.points[i]);
    for (int i = 0; i < tiling->array_count; i++)
        tabulate(&cutting, tiling->arrays[i].extents, tiling->arrays[i].layout.rank, cutting.held[i]);
    return tiling;
}
