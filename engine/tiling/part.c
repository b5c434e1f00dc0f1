#include "tiling/part.h"

#include "ir/bounds.h"
#include "ir/pipeline.h"
#include "ir/splice.h"
#include "tiling/edit.h"
#include "tiling/steps.h"
#include "tiling/stitch.h"

#include <string.h>

static void find_in_builtin(const Unit *unit, int attribute, const Span *box, Span *points)
{
    const Region *region = &unit->node->builtin->values[attribute].region;
    box_of_shape(&unit->division.domain, points);
    for (int i = 0; i < region->rank; i++) {
        int8_t along = unit->division.follows[attribute][i], axis = region->axes[i];
        if (along >= 0 && axis >= 0)
            points[along] = (Span){box[axis].lo - region->box[axis].lo, box[axis].hi - region->box[axis].lo};
    }
}

/* Narrows `points`, which arrive as the whole domain, to those of one write. */
static bool find_in_write(const Unit *unit, int write, const Piece *wanted, Span *points)
{
    const Node *node = unit->node;
    const Region *region =
        node->kind == NODE_MAP ? &node->stage->writes[write].region : &node->builtin->values[write].region;
    Span common[MAX_RANK];
    if (region->buffer != wanted->buffer ||
        !box_intersect(region->buffer->shape.rank, region->reach, wanted->box, common))
        return false;
    if (node->kind == NODE_BUILTIN)
        find_in_builtin(unit, write, common, points);
    else if (!stage_points_for(node->stage, &node->stage->writes[write], common, points))
        box_of_shape(&unit->division.domain, points);
    return node->kind == NODE_BUILTIN || box_count(node->stage->domain.rank, points) > 0;
}

bool part_find(const Unit *unit, const Buffer *buffer, const Span *box, Span *points)
{
    const Node *node = unit->node;
    const Division *division = &unit->division;
    Piece wanted = {buffer};
    memcpy(wanted.box, box, (size_t)buffer->shape.rank * sizeof *box);
    bool found = node->kind != NODE_MAP && node->kind != NODE_BUILTIN;
    for (int i = 0;
         node->kind == NODE_MAP ? i < node->stage->write_count
                                : node->kind == NODE_BUILTIN && node->builtin->type->attributes[i].name;
         i++) {
        Span some[MAX_RANK];
        if ((node->kind == NODE_BUILTIN && node->builtin->type->attributes[i].kind != ATTRIBUTE_OUT) ||
            !find_in_write(unit, i, &wanted, some))
            continue;
        if (!found)
            memcpy(points, some, sizeof some);
        box_widen(division->domain.rank, points, some);
        found = true;
    }
    for (int axis = 0; axis < division->domain.rank; axis++)
        if ((division->whole | division->combined | division->ordered) >> axis & 1)
            points[axis] = (Span){0, division->domain.dims[axis]};
    return found;
}

/* A read that wraps round an end of its box touches all of that axis, as far as one box can tell. This reads
 * each end by itself instead, where that leaves most of the axis out. */
static Term *load_unwrapped(Code *code, const Read *read, Part part)
{
    for (int axis = 0; axis < read->region.buffer->shape.rank; axis++) {
        if (read->at[axis].border != BORDER_WRAP)
            continue;
        Term *position = read_position(code, read, axis);
        int64_t extent = read->region.box[axis].hi - read->region.box[axis].lo;
        if (position->least < -extent || position->most >= 2 * (Wide)extent ||
            position->most - position->least >= extent * 3 / 4)
            continue;
        bool before = position->least < 0;
        Term *ends[2];
        for (int beyond = 0; beyond < 2; beyond++) {
            Read end = *read;
            read_subscript(code, &end, axis, position, !beyond ? 0 : before ? extent : -extent, BORDER_CLAMP);
            ends[beyond] = load_unwrapped(code, &end, part);
        }
        Term *below = term_binary(code, OP_LT, position, term_size(code, before ? 0 : extent));
        return term_select(code, below, ends[before], ends[!before]);
    }
    return term_load(code, read, part);
}

static Term *unwrap(Code *code, Splice *splice, int value, const Read *read)
{
    const Instr *instr = &splice->stage->code[value];
    return read ? load_unwrapped(code, read, (Part){instr->type, (size_t)instr->offset}) : NULL;
}

static bool wraps(const Stage *stage)
{
    for (const Access *read = stage->reads; read < stage->reads + stage->read_count; read++)
        for (int axis = 0; axis < read->region.buffer->shape.rank; axis++)
            if (read->at[axis].border == BORDER_WRAP)
                return true;
    return false;
}

static void add_stage(Parts *parts, const Node *owner, const Stage *whole, const Span *points)
{
    Stage *stage = stage_restrict(parts->arena, whole, points);
    if (wraps(stage)) {
        Span all[MAX_RANK];
        box_of_shape(&stage->domain, all);
        stage =
            stage_restrict(parts->arena, splice_alone(parts->arena, (Splice){stage, .replace = unwrap}), all);
    }
    g_ptr_array_add(parts->nodes, node_of_stage(parts->arena, owner, stage));
}

static void add_copy(Parts *parts, const Node *owner, const Region *from, const Region *to)
{
    g_ptr_array_add(parts->nodes, node_of_copy(parts->arena, owner, from, to));
}

/* All of a new buffer for the box `points` of an array of this shape, whose axes follow the domain's. */
static Region region_for(Parts *parts, const Buffer *like, Shape shape, const int8_t *follows,
                         const Span *points)
{
    for (int i = 0; i < shape.rank; i++)
        if (follows[i] >= 0)
            shape.dims[i] = points[follows[i]].hi - points[follows[i]].lo;
    return region_whole(parts->arena, buffer_like(parts->arena, like, &shape));
}

static Region cut_region(Arena *arena, Region region, const int8_t *follows, const Span *points)
{
    for (int i = 0; i < region.rank; i++)
        if (follows[i] >= 0)
            region = region_slice(arena, &region, i, points[follows[i]].lo, points[follows[i]].hi);
    return region;
}

/* A copy of an operand over points that pass the ends of the domain. */
static Region gather_wrapped(Parts *parts, const Node *owner, const Region *from, const int8_t *follows,
                             const Span *points)
{
    Region to = region_for(parts, from->buffer, region_shape(from), follows, points);
    g_auto(Code) code;
    code_begin(&code, &to.buffer->shape);
    Term *positions[MAX_RANK];
    Border borders[MAX_RANK];
    for (int axis = 0; axis < from->buffer->shape.rank; axis++) {
        positions[axis] = term_size(&code, 0);
        borders[axis] = BORDER_WRAP;
    }
    for (int i = 0; i < from->rank; i++)
        if (from->axes[i] >= 0)
            positions[from->axes[i]] =
                term_plus(&code, term_axis(&code, i), follows[i] < 0 ? 0 : points[follows[i]].lo);
    const Read *write = code_access(&code, &to, NULL, NULL);
    for (int i = 0; i < type_part_count(to.buffer->type); i++) {
        Part part = type_part(to.buffer->type, i);
        code_store(&code, write, (int)part.offset, term_read(&code, from, positions, borders, part), NULL);
    }
    add_stage(parts, owner, code_build(&code, parts->arena), to.box);
    return to;
}

/* Widens the points by the halo, by as much on both sides so that a reflection finds what it needs. Returns
 * whether they then pass an end of the domain, which only a halo that wraps does. */
static bool widen(const Division *division, const Span *points, Span *wide)
{
    bool passes = false;
    for (int axis = 0; axis < division->domain.rank; axis++) {
        int64_t halo = MAX(division->before[axis], division->after[axis]),
                extent = division->domain.dims[axis];
        wide[axis] = (Span){points[axis].lo - halo, points[axis].hi + halo};
        if (!division->wraps)
            wide[axis] = (Span){MAX(wide[axis].lo, 0), MIN(wide[axis].hi, extent)};
        else if (wide[axis].hi - wide[axis].lo >= extent)
            wide[axis] = (Span){0, extent};
        passes |= wide[axis].lo < 0 || wide[axis].hi > extent;
    }
    return passes;
}

static void hand_on_state(Parts *parts, const Unit *unit, Builtin *builtin, const Span *points)
{
    const Division *division = &unit->division;
    int axis = g_bit_nth_lsf(division->ordered, -1);
    const Buffer like = {.name = "state", .where = unit->node->where, .type = division->state_type};
    State state = {0};
    for (int is_out = 0; is_out < 2; is_out++) {
        int attribute = is_out ? division->final : division->initial;
        if (is_out ? points[axis].hi == division->domain.dims[axis] : points[axis].lo == 0)
            continue;
        Region own = region_for(parts, &like, division->state_shape, division->follows[attribute], points);
        builtin->values[attribute] = (AttributeValue){.present = true, .region = own};
        *(is_out ? &state.out : &state.in) = own.buffer;
    }
    g_array_append_val(parts->states, state);
}

static bool follows_any(const Region *region, const int8_t *follows)
{
    for (int i = 0; i < region->rank; i++)
        if (follows[i] >= 0)
            return true;
    return false;
}

static void add_builtin(Parts *parts, const Unit *unit, const Span *points)
{
    const Division *division = &unit->division;
    int rank = division->domain.rank;
    Node *node = node_copy(parts->arena, unit->node);
    const Attribute *attributes = node->builtin->type->attributes;
    Span wide[MAX_RANK], middle[MAX_RANK];
    bool passes = widen(division, points, wide), has_halo = !box_equal(rank, wide, points);
    for (int axis = 0; axis < rank; axis++)
        middle[axis] = (Span){points[axis].lo - wide[axis].lo, points[axis].hi - wide[axis].lo};
    parts->work += division->work * (double)(box_count(rank, wide) - box_count(rank, points));

    for (int i = 0; attributes[i].name; i++) {
        Region *region = &node->builtin->values[i].region;
        const int8_t *follows = division->follows[i];
        if (!region->buffer || !follows_any(region, follows))
            continue;
        if (attributes[i].kind == ATTRIBUTE_OUT && has_halo)
            *region = region_for(parts, region->buffer, region_shape(region), follows, wide);
        else
            *region = passes ? gather_wrapped(parts, node, region, follows, wide)
                             : cut_region(parts->arena, *region, follows, wide);
    }
    int ordered = g_bit_nth_lsf(division->ordered, -1);
    if (ordered >= 0 && points[ordered].hi - points[ordered].lo < division->domain.dims[ordered])
        hand_on_state(parts, unit, node->builtin, points);
    g_ptr_array_add(parts->nodes, node);

    for (int i = 0; has_halo && attributes[i].name; i++) {
        const Region *result = &unit->node->builtin->values[i].region;
        if (attributes[i].kind != ATTRIBUTE_OUT || !result->buffer)
            continue;
        Region from = cut_region(parts->arena, node->builtin->values[i].region, division->follows[i], middle),
               to = cut_region(parts->arena, *result, division->follows[i], points);
        add_copy(parts, node, &from, &to);
    }
}

static void add_steps(Parts *parts, const Unit *unit, Span steps)
{
    bool alike;
    Node *node = loop_over_steps(parts->arena, unit, steps, &alike);
    for (Carry *carry = node->loop->carries; carry < node->loop->carries + node->loop->carry_count; carry++) {
        State state = {0};
        if (steps.lo > 0)
            carry->init = region_whole(
                parts->arena, state.in = buffer_like(parts->arena, carry->current, &carry->current->shape));
        if (steps.hi < unit->node->loop->count)
            carry->final = region_whole(
                parts->arena, state.out = buffer_like(parts->arena, carry->current, &carry->current->shape));
        g_array_append_val(parts->states, state);
    }
    g_string_append_printf(parts->key, "steps %" G_GINT64_FORMAT " from %" G_GINT64_FORMAT,
                           steps.hi - steps.lo, alike ? 0 : steps.lo);
    g_ptr_array_add(parts->nodes, node);
}

static void add_slab(Parts *parts, const Node *node, Span slab)
{
    State state;
    g_ptr_array_add(parts->nodes, stitch_slab(parts->arena, node, slab, &state));
    g_array_append_val(parts->states, state);
}

/* Only the part of an array that a map in a loop reaches needs to be there. */
static void crop_accesses(Arena *arena, const Node *node)
{
    for (int i = 0; node->kind == NODE_MAP && i < node->stage->read_count; i++)
        access_crop(arena, &node->stage->reads[i], node->stage->reads[i].region.reach);
    if (node->kind == NODE_LOOP)
        FOR_EACH (const Node, inner, node->loop->body)
            crop_accesses(arena, inner);
}

void part_add(Parts *parts, const Unit *unit, const Span *points)
{
    const Node *node = unit->node;
    parts->work += unit->division.work * (double)box_count(unit->division.domain.rank, points);
    if (node->kind != NODE_MAP)
        g_string_append_len(parts->key, (const char *)&unit->position, sizeof unit->position);
    if (node->kind == NODE_MAP)
        add_stage(parts, node, node->stage, points);
    else if (node_is_stitched(node) && points->hi - points->lo < unit->division.domain.dims[0])
        add_slab(parts, node, *points);
    else if (node->kind == NODE_BUILTIN)
        add_builtin(parts, unit, points);
    else if (node->kind == NODE_LOOP && points->hi - points->lo < node->loop->count)
        add_steps(parts, unit, *points);
    else
        g_ptr_array_add(parts->nodes, node_copy(parts->arena, node));
    if (node->kind == NODE_LOOP)
        crop_accesses(parts->arena, parts->nodes->pdata[parts->nodes->len - 1]);
}
