#include "schedule/wavefront.h"

#include "ir/queries.h"
#include "schedule/limits.h"

#include <math.h>

enum {
    TURN = 4,           /* rows of a plane, as many as a register tile has at most */
    WIDEST_STRIP = 512, /* of a plane: the rows of one step then stay near the first cache */
    WIDEST_LINE = 4096, /* where x is the only axis, or where one step waits for memory */
    NARROWEST_STRIP = 256,
    ROW_OPERATIONS = 60,  /* what a stage spends on starting a row */
    STAGE_OPERATIONS = 2, /* and at each point, on its loop and on waiting for the cache */
    AMPLE_ROOM = 6,
    MOST_SLACK = 3,       /* the rings, which are on the stack, are at most this many times what is in use */
    MOST_STACK = 4 << 20, /* and at most this many bytes */
};

/* The share of the second-level cache that a tile should take; and the most, where a narrower one would have
 * little more than its margins. */
static const double CACHE_SHARE = 0.6, MOST_SHARE = 1.2;

/* A plane is too much to prefetch or to keep in the first cache, so stages wait for part of it. */
static const double PLANE_SLOWDOWN = 1.25;

/* When the rows of one field's storage are written and last read, counted along the walk in the last step. */
typedef struct {
    int first_writer, lead, last_read;
    bool all_steps, overwritten_early;
} Lifetime;

static bool reads_own_point(const Wavefront *front, const Stage *stage, const Access *read)
{
    for (int axis = 0; axis < stage->domain.rank; axis++) {
        Margin margin = wavefront_read_margin(front, stage, read, axis);
        if (margin.before + margin.after > 0)
            return false;
    }
    return true;
}

static int lead_of(const Wavefront *front, const WaveStage *part)
{
    return front->walked < 0 ? 0 : part->margins[front->walked].after;
}

static Lifetime lifetime_of(const Wavefront *front, const WaveField *home, int skew)
{
    Lifetime life = {front->stage_count, 0, INT32_MAX};
    for (int number = 0; number < front->stage_count; number++) {
        const WaveStage *part = &front->stages[number];
        const Stage *stage = part->stage;
        for (int i = stage->read_count + stage->write_count; i-- > 0;) {
            const Access *access = stage_access(stage, i);
            const WaveField *field = wavefront_field(front, access->region.buffer);
            if (!field || field->home != home)
                continue;
            bool earlier = access->region.buffer == &field->earlier;
            int behind = i >= stage->read_count || front->walked < 0
                             ? 0
                             : wavefront_read_margin(front, stage, access, front->walked).before;
            life.last_read = MIN(life.last_read, lead_of(front, part) - behind - earlier * skew);
            life.all_steps |= part->phase == PHASE_LOAD;
            life.lead = MAX(life.lead, i >= stage->read_count ? lead_of(front, part) : 0);
            if (i >= stage->read_count && part->phase == PHASE_STEP)
                life.first_writer = MIN(life.first_writer, number);
            life.overwritten_early |=
                earlier && (life.first_writer < number ||
                            (life.first_writer == number && !reads_own_point(front, stage, access)));
        }
    }
    return life;
}

/* A step may write over the rows of an earlier one once all that read them have passed. Fields that need
 * alike rings share one, so that one pointer serves them all. */
static void assign_rings(Wavefront *front)
{
    int skew = front->walked < 0 ? 0 : front->growth[front->walked].after;
    front->ring_count = 0;
    for (WaveField *field = front->fields; field < front->fields + front->field_count; field++) {
        field->ring = field->home->ring;
        field->place = field->home->place;
        if (field->home != field)
            continue;
        Lifetime life = lifetime_of(front, field, skew);
        int span = life.lead - life.last_read;
        Ring wanted = {field->now.type.scalar,
                       front->turn + span + (front->most_steps - !life.all_steps) * skew,
                       MAX(skew ? (int)ceil_div(span, skew) : 1, 1 + life.overwritten_early)};

        wanted.versions = field->writer < 0 ? 1 : MIN(wanted.versions, front->most_steps + life.all_steps);
        Ring *ring = front->rings;
        while (ring < front->rings + front->ring_count &&
               (ring->scalar != wanted.scalar || ring->height != wanted.height ||
                ring->versions != wanted.versions))
            ring++;
        if (ring == front->rings + front->ring_count)
            front->rings[front->ring_count++] = wanted;
        field->ring = (int)(ring - front->rings);
        field->place = ring->fields++;
    }
}

/* The margins of a stage in the step that has `later` ones after it. */
static Margin margin_at(const Wavefront *front, const WaveStage *part, int axis, int later)
{
    later = part->escapes ? 0 : later;
    return (Margin){part->margins[axis].before + later * front->growth[axis].before,
                    part->margins[axis].after + later * front->growth[axis].after};
}

Margin wavefront_widest_margin(const Wavefront *front, int axis)
{
    Margin widest = {0};
    for (const WaveStage *part = front->stages; part < front->stages + front->stage_count; part++) {
        Margin own = margin_at(front, part, axis, front->most_steps);
        widest = (Margin){MAX(widest.before, own.before), MAX(widest.after, own.after)};
    }
    return widest;
}

/* What a tile computes along an axis, with these margins. */
static double length_with(const Wavefront *front, int axis, Margin margin)
{
    double tiles = (double)ceil_div(front->frame.dims[axis], front->tile.dims[axis]);
    double inner = front->wraps >> axis & 1 ? 1 : (tiles - 1) / tiles;
    return (double)front->frame.dims[axis] / tiles + inner * (margin.before + margin.after);
}

/* The bytes of memory, for each point of a row, that later turns read again. */
static double reread_bytes(const Wavefront *front)
{
    double bytes = 0;
    for (const WaveStage *part = front->stages; part < front->stages + front->stage_count; part++) {
        const Stage *stage = part->stage;
        double most = 0;
        for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++) {
            const Buffer *buffer = read->region.buffer;
            for (int axis = 0; axis < buffer->shape.rank && !wavefront_field(front, buffer); axis++)
                for (const Access *other = stage->reads; other < read && read->at[axis].axis == front->walked;
                     other++)
                    if (accesses_move_alike(read, other))
                        most = MAX(most,
                                   (double)(MIN(ABS(access_offset_between(read, other, axis)), WIDEST_HALO) *
                                            (int64_t)type_size(buffer->type)));
        }
        bytes += most;
    }
    return bytes;
}

/* Sets the cells of a row, and returns the bytes that a tile has in use. Vectors and register tiles run
 * a little past what is needed. */
static double lay_out(Wavefront *front, double cache)
{
    int x = front->frame.rank - 1, radius = 0;
    double cells = 1, bytes = 0;
    for (int i = 0; i < front->field_count; i++)
        radius = MAX(radius, front->fields[i].radius);
    front->cells.rank = x + 1;
    for (int axis = 0; axis <= x; axis++) {
        Margin margin = wavefront_widest_margin(front, axis);
        int64_t spare = axis == x ? radius + OPENCL_LANES : TURN, grain = axis == x ? OPENCL_LANES : 1;
        /* Few sizes of ring, so that arrays of other sizes usually need no other code. */
        int64_t room = axis < x ? round_up(front->tile.dims[axis], 4 * TURN)
                                : (int64_t)1 << g_bit_storage((gulong)front->tile.dims[x] - 1);
        front->origins[axis] = round_up(margin.before + (axis == x ? spare : 0), grain);
        front->cells.dims[axis] =
            axis <= front->walked ? 1 : round_up(front->origins[axis] + room + margin.after + spare, grain);
        cells *= axis <= front->walked ? 1 : length_with(front, axis, margin);
    }
    /* An odd number of cache lines spreads the rows over the cache's sets. */
    front->cells.dims[x] |= OPENCL_LANES;
    for (const Ring *ring = front->rings; ring < front->rings + front->ring_count; ring++)
        bytes += (double)ring->height * ring->versions * ring->fields * (double)scalar_size(ring->scalar);
    return MAX((bytes + reread_bytes(front)) * cells,
               bytes * (double)shape_count(&front->cells) / MIN(MOST_SLACK, MOST_STACK / MOST_SHARE / cache));
}

static void cut_axis(Wavefront *front, int axis, int64_t pieces)
{
    int64_t grain = axis == front->frame.rank - 1 ? OPENCL_LANES : axis == front->frame.rank - 2 ? TURN : 1;
    front->tile.dims[axis] = round_up(ceil_div(front->frame.dims[axis], pieces), grain);
    front->grid.dims[axis] = ceil_div(front->frame.dims[axis], front->tile.dims[axis]);
}

/* Narrows the axis after the walked one along which that costs least overlap. Rows stay long, and the
 * tile at least `most` times its margins. */
static bool narrow_tile(Wavefront *front, double most)
{
    int x = front->frame.rank - 1, best = -1;
    for (int axis = front->walked + 1; axis <= x; axis++) {
        Margin margin = wavefront_widest_margin(front, axis);
        double room = (double)front->tile.dims[axis] /
                      (margin.before + margin.after + (axis == x ? NARROWEST_STRIP / 4 : 1));
        if (front->tile.dims[axis] > (axis == x ? NARROWEST_STRIP / 2 : TURN) && room > most) {
            most = room;
            best = axis;
        }
    }
    for (int64_t was = best < 0 ? 0 : front->tile.dims[best], pieces = best < 0 ? 0 : front->grid.dims[best];
         best >= 0 && front->tile.dims[best] == was;)
        cut_axis(front, best, pieces += 1 + pieces / 8);
    return best >= 0;
}

/* The length along an axis that a tile computes of a stage, in a step half way through. */
static double usual_length(const Wavefront *front, const WaveStage *part, int axis)
{
    int steps = front->most_steps;
    return length_with(front, axis,
                       margin_at(front, part, axis, part->phase == PHASE_LOAD ? steps : (steps - 1) / 2));
}

/* What all tiles move to and from memory, their margins included. */
static double bytes_of(const Wavefront *front)
{
    double bytes = 0;
    for (const WaveStage *part = front->stages; part < front->stages + front->stage_count; part++) {
        const Stage *stage = part->stage;
        double overlap = 1;
        for (int axis = 0; axis < front->frame.rank; axis++)
            overlap *= usual_length(front, part, axis) / length_with(front, axis, (Margin){0});
        for (int i = 0; i < stage->read_count + stage->write_count; i++) {
            const Region *region = &stage_access(stage, i)->region;
            bool first = !wavefront_field(front, region->buffer);
            for (int k = 0; k < i; k++)
                first = first && stage_access(stage, k)->region.buffer != region->buffer;
            if (first)
                bytes +=
                    overlap * stage_bytes(stage, region->buffer) * (region->moves ? front->most_steps : 1);
        }
    }
    return bytes;
}

/* The operations of the busiest core, times the number of cores. `each` is by stage, for one point. */
static double operations_of(const Target *target, const Wavefront *front, const double *each)
{
    double operations = 0, items = (double)shape_count(&front->grid), units = target->compute_units;
    for (const WaveStage *part = front->stages; part < front->stages + front->stage_count; part++) {
        double points = part->phase == PHASE_STEP ? front->most_steps : 1, length = 1;
        for (int axis = 0; axis < front->frame.rank; axis++)
            points *= length = usual_length(front, part, axis);
        operations += points * (each[part - front->stages] + ROW_OPERATIONS * target_lanes(target) / length);
    }
    /* With few tiles for each, the cores wait for whichever has been held up. */
    return operations * units * (ceil(items / units) + 0.1);
}

/* Cuts the walk, or a single axis, into the number of bands that keeps the cores busiest. */
static double cut_bands(const Target *target, Wavefront *front, const double *each)
{
    int axis = MAX(front->walked, 0);
    int64_t fewest = front->grid.dims[axis], best = fewest;
    double least = INFINITY;
    for (int64_t bands = fewest; bands <= fewest + 8 * (int64_t)target->compute_units; bands++) {
        cut_axis(front, axis, bands);
        double operations = operations_of(target, front, each);
        best = operations < 0.995 * least ? bands : best;
        least = best == bands ? operations : least;
    }
    cut_axis(front, axis, best);
    return least;
}

bool wavefront_cut(Arena *arena, const Target *target, Wavefront *front, int most_steps)
{
    int x = front->frame.rank - 1;
    front->most_steps = most_steps;
    front->turn = front->walked >= 0 && front->walked == x - 1 ? TURN : 1;
    front->rings = ARENA_NEW(arena, Ring, front->field_count + 1);
    assign_rings(front);
    front->tile.rank = front->grid.rank = x + 1;
    for (int axis = 0; axis <= x; axis++)
        cut_axis(front, axis,
                 axis < front->walked ? front->frame.dims[axis]
                 : axis == x
                     ? ceil_div(front->frame.dims[x], x && most_steps > 1 ? WIDEST_STRIP : WIDEST_LINE)
                     : 1);
    /* Planes have margins along two axes, which cost more than to take some of them from the last cache. */
    bool planes = front->walked >= 0 && front->walked < x - 1;
    double cache = (double)MIN(target->l2_bytes, 1 << 20) * (planes ? 2 : 1), bytes;
    while ((bytes = lay_out(front, cache)) > CACHE_SHARE * cache &&
           narrow_tile(front, bytes > MOST_SHARE * cache ? 0 : AMPLE_ROOM)) {
    }
    if (bytes > MOST_SHARE * cache)
        return false;

    g_autofree double *each = g_new(double, front->stage_count);
    front->cost = (Cost){.points = (double)target->compute_units * CPU_ITEM_WORTH};
    for (const WaveStage *part = front->stages; part < front->stages + front->stage_count; part++)
        each[part - front->stages] = part->in_place ? 0 : part->operations + STAGE_OPERATIONS;
    front->cost.operations = cut_bands(target, front, each) * (planes ? PLANE_SLOWDOWN : 1);
    front->cost.bytes = bytes_of(front) * (planes ? PLANE_SLOWDOWN : 1);
    lay_out(front, cache);
    return true;
}
