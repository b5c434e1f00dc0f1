#include "tiling/flow.h"

#include "ir/bounds.h"
#include "ir/pipeline.h"
#include "lang/check/edit.h"
#include "schedule/cost.h"
#include "tiling/edit.h"
#include "tiling/rewrite.h"
#include "tiling/stitch.h"

#include <string.h>

/* Operations for each byte that a node touches, where nothing better is known. */
static const double WORK_PER_BYTE = 4;

static double work_of(const Target *target, const GPtrArray *nodes);

static void add_bytes(Region *region, G_GNUC_UNUSED bool writes, void *bytes)
{
    *(double *)bytes += (double)region_bytes(region);
}

static Division division_of(const Target *target, const Node *node)
{
    Division division = {0};
    memset(division.follows, -1, sizeof division.follows);
    if (node->kind == NODE_MAP) {
        division.domain = node->stage->domain;
        division.whole = node->stage->reduced;
        division.work = stage_operations(target, node->stage, target_lanes(target));
    } else if (node->kind == NODE_LOOP) {
        division.domain = (Shape){1, {node->loop->count}};
        division.ordered = 1;
        division.whole = node->loop->until || node->loop->steps || node->loop->control.formula;
        division.work = work_of(target, node->loop->body);
    } else if (node->kind == NODE_BUILTIN && node->builtin->type->divide) {
        node->builtin->type->divide(node->builtin, &division);
    } else {
        node_visit_regions(node, add_bytes, &division.work);
        division.work *= WORK_PER_BYTE;
    }
    if (node_is_stitched(node)) {
        division.domain = (Shape){1, {region_shape(&builtin_value(node->builtin, "in")->region).dims[0]}};
        division.ordered = 1;
        division.work /= (double)MAX(division.domain.dims[0], 1);
    }
    return division;
}

static double work_of(const Target *target, const GPtrArray *nodes)
{
    double work = 0;
    FOR_EACH (const Node, node, nodes) {
        Division division = division_of(target, node);
        work += division.work * (double)shape_count(&division.domain);
    }
    return work;
}

static void note_local_region(Region *region, bool writes, void *locals)
{
    if (writes && !region_moves_with(region, 0, 0))
        g_hash_table_add(locals, (void *)region->buffer);
}

static void note_local_buffer(const Buffer **buffer, void *locals)
{
    g_hash_table_add(locals, (void *)*buffer);
}

static GHashTable *find_locals(Arena *arena, const Node *node)
{
    GHashTable *locals = arena_table(arena, NULL, NULL);
    FOR_EACH (const Node, inner, node->loop->body)
        node_visit_nested(inner, note_local_region, locals);
    loop_visit_buffers(node, note_local_buffer, locals);
    g_hash_table_remove(locals, node->loop->steps);
    return locals;
}

static void add_piece(GArray *pieces, const Buffer *buffer, const Span *box)
{
    int rank = buffer->shape.rank;
    if (box_count(rank, box) == 0)
        return;
    for (guint i = 0; i < pieces->len; i++) {
        Piece *piece = &g_array_index(pieces, Piece, i);
        if (piece->buffer == buffer) {
            box_widen(rank, piece->box, box);
            return;
        }
    }
    Piece piece = {buffer};
    memcpy(piece.box, box, (size_t)rank * sizeof *box);
    g_array_append_val(pieces, piece);
}

static void note_piece(Region *region, bool writes, void *data)
{
    Unit *unit = data;
    if (!unit->locals || !g_hash_table_contains(unit->locals, region->buffer))
        add_piece(writes ? unit->writes : unit->reads, region->buffer, region->reach);
}

static size_t bytes_of(const GArray *pieces)
{
    size_t bytes = 0;
    for (const Piece *piece = (Piece *)pieces->data; piece < (Piece *)pieces->data + pieces->len; piece++)
        bytes += (size_t)box_count(piece->buffer->shape.rank, piece->box) * type_size(piece->buffer->type);
    return bytes;
}

static Unit *unit_new(Arena *arena, const Flow *flow, const Node *node)
{
    Unit *unit = ARENA_NEW(arena, Unit, 1);
    *unit = (Unit){node, .division = division_of(&flow->limits->target, node),
                   .reads = arena_array(arena, sizeof(Piece)), .writes = arena_array(arena, sizeof(Piece))};
    if (node->kind == NODE_LOOP)
        unit->locals = find_locals(arena, node);
    node_visit_nested(node, note_piece, unit);
    if (node->kind == NODE_LOOP && node->loop->steps)
        add_piece(unit->writes, node->loop->steps, (Span[MAX_RANK]){{0}});
    unit->bytes = bytes_of(unit->reads) + bytes_of(unit->writes);
    if (unit->locals) {
        GHashTableIter each;
        void *local;
        for (g_hash_table_iter_init(&each, unit->locals); g_hash_table_iter_next(&each, &local, NULL);)
            unit->bytes += buffer_bytes(local);
    }
    return unit;
}

static void add_unit(Arena *arena, Flow *flow, Unit *unit)
{
    unit->position = (int)flow->units->len;
    g_ptr_array_add(flow->units, unit);
    for (guint i = 0; i < unit->writes->len; i++) {
        const Buffer *buffer = g_array_index(unit->writes, Piece, i).buffer;
        if (!g_hash_table_contains(flow->writers, buffer))
            g_hash_table_insert(flow->writers, (void *)buffer, arena_list(arena));
        g_ptr_array_add(g_hash_table_lookup(flow->writers, buffer), unit);
    }
}

static void add_copy(Arena *arena, Flow *flow, const Node *owner, const Region *from, const Region *to)
{
    add_unit(arena, flow, unit_new(arena, flow, node_of_copy(arena, owner, from, to)));
}

/* The work of giving a node's results buffers of their own. */
typedef struct {
    Arena *arena;
    const Unit *unit;
    GPtrArray *copies; /* Node: they take the results on to their places */
    GHashTable *twins; /* for each buffer that a loop writes through regions that move */
} Isolation;

static bool is_all_of(const Region *region, const Shape *shape)
{
    return region_is_whole(region) && shape_equal(&region->buffer->shape, shape);
}

static void isolate_result(Isolation *isolation, Region *region, const Shape *shape)
{
    Region own = region_whole(isolation->arena, buffer_like(isolation->arena, region->buffer, shape));
    g_ptr_array_add(isolation->copies, node_of_copy(isolation->arena, isolation->unit->node, &own, region));
    *region = own;
}

static void isolate_builtin_result(Region *region, bool writes, void *data)
{
    Shape shape = region_shape(region);
    if (writes && !region_is_whole(region))
        isolate_result(data, region, &shape);
}

static void isolate_moving_write(Region *region, bool writes, void *data)
{
    Isolation *isolation = data;
    Arena *arena = isolation->arena;
    const Buffer *buffer = region->buffer;
    if (!writes || g_hash_table_contains(isolation->unit->locals, buffer) ||
        box_count(buffer->shape.rank, region->reach) == shape_count(&buffer->shape))
        return;
    if (!g_hash_table_contains(isolation->twins, buffer))
        g_hash_table_insert(isolation->twins, (void *)buffer, buffer_like(arena, buffer, &buffer->shape));
    region->buffer = g_hash_table_lookup(isolation->twins, buffer);
    /* Both branches of an <if> may write the same. */
    FOR_EACH (const Node, copy, isolation->copies)
        if (copy->stage->writes->region.buffer == buffer &&
            box_equal(buffer->shape.rank, copy->stage->writes->region.box, region->reach))
            return;
    Region from = region_boxed(arena, region->buffer, region->reach),
           to = region_boxed(arena, buffer, region->reach);
    g_ptr_array_add(isolation->copies, node_of_copy(arena, isolation->unit->node, &from, &to));
}

/* The gaps between strided writes may be another node's to write, so their boxes cannot be copied. */
static bool writes_solid_boxes(const GPtrArray *nodes)
{
    FOR_EACH (const Node, node, nodes) {
        for (int i = 0; node->kind == NODE_MAP && i < node->stage->write_count; i++)
            if (node->stage->writes[i].region.moves && !access_fills(node->stage, &node->stage->writes[i]))
                return false;
        if (node->kind == NODE_LOOP && !writes_solid_boxes(node->loop->body))
            return false;
    }
    return true;
}

static void isolate_loop(Isolation *isolation, Flow *flow, const Node *node)
{
    Arena *arena = isolation->arena;
    for (Carry *carry = node->loop->carries; carry < node->loop->carries + node->loop->carry_count; carry++) {
        const Shape *shape = &carry->current->shape;
        if (carry->init.buffer && !is_all_of(&carry->init, shape)) {
            Region own = region_whole(arena, buffer_like(arena, carry->current, shape));
            add_copy(arena, flow, node, &carry->init, &own);
            carry->init = own;
        }
        if (carry->final.buffer && !is_all_of(&carry->final, shape))
            isolate_result(isolation, &carry->final, shape);
    }
    if (!writes_solid_boxes(node->loop->body))
        return;
    FOR_EACH (const Node, inner, node->loop->body)
        node_visit_nested(inner, isolate_moving_write, isolation);
}

static void add_isolated(Arena *arena, Flow *flow, const Unit *unit)
{
    Isolation isolation = {arena, unit, arena_list(arena), arena_table(arena, NULL, NULL)};
    Node *node = node_copy(arena, unit->node);
    if (node->kind == NODE_LOOP)
        isolate_loop(&isolation, flow, node);
    else
        node_visit_regions(node, isolate_builtin_result, &isolation);
    add_unit(arena, flow, unit_new(arena, flow, node));
    FOR_EACH (const Node, copy, isolation.copies)
        add_unit(arena, flow, unit_new(arena, flow, copy));
}

/* The work of giving a node copies of what it reads from unfinished buffers. */
typedef struct {
    Arena *arena;
    Flow *flow;
    const Unit *unit;
    GHashTable *unfinished;
    GPtrArray *copies; /* Node */
} Detachment;

static bool writes_within(const Unit *unit, const Region *region)
{
    for (guint i = 0; i < unit->writes->len; i++) {
        const Piece *write = &g_array_index(unit->writes, Piece, i);
        if (write->buffer == region->buffer &&
            box_intersect(region->buffer->shape.rank, write->box, region->reach, NULL))
            return true;
    }
    return false;
}

static void detach_read(Region *region, bool writes, void *data)
{
    Detachment *detachment = data;
    Arena *arena = detachment->arena;
    const Buffer *buffer = region->buffer;
    if (writes || !g_hash_table_contains(detachment->unfinished, buffer) ||
        !flow_last_writer(detachment->flow, buffer) || region_reaches_nothing(region) ||
        writes_within(detachment->unit, region))
        return;
    FOR_EACH (const Node, copy, detachment->copies)
        if (copy->stage->reads->region.buffer == buffer &&
            box_contains(buffer->shape.rank, copy->stage->writes->region.box, region->reach)) {
            region->buffer = copy->stage->writes->region.buffer;
            return;
        }
    region->buffer = buffer_like(arena, buffer, &buffer->shape);
    Region from = region_boxed(arena, buffer, region->reach),
           to = region_boxed(arena, region->buffer, region->reach);
    g_ptr_array_add(detachment->copies, node_of_copy(arena, detachment->unit->node, &from, &to));
}

/* A loop that is taken in steps, and a fetch, read only stored buffers, and a buffer is stored only after its
 * last writer. Returns NULL, or copies of the parts that are needed sooner and then the node that reads
 * those. */
static const GPtrArray *detach(Arena *arena, Flow *flow, const Unit *unit, GHashTable *unfinished)
{
    Detachment detachment = {arena, flow, unit, unfinished, arena_list(arena)};
    Node *node = node_copy(arena, unit->node);
    node_visit_nested(node, detach_read, &detachment);
    if (detachment.copies->len == 0)
        return NULL;
    g_ptr_array_add(detachment.copies, node);
    return detachment.copies;
}

/* `unfinished` holds the buffers that this node or a later one writes. */
static void add_node(Arena *arena, Flow *flow, const Node *node, GHashTable *unfinished)
{
    Unit *unit = unit_new(arena, flow, node);
    bool large = limits_find_large(flow->limits, unit->bytes);
    const GPtrArray *replacement = large ? rewrite_for_tiles(arena, flow->limits, unit) : NULL;
    bool fetches = node->kind == NODE_MAP && replacement;
    const GPtrArray *detached =
        fetches || (large && node->kind == NODE_LOOP) ? detach(arena, flow, unit, unfinished) : NULL;
    replacement = detached ? detached : replacement;
    if (replacement) {
        FOR_EACH (const Node, part, replacement)
            add_node(arena, flow, part, unfinished);
    } else if (large && unit->division.combined | unit->division.ordered) {
        add_isolated(arena, flow, unit);
    } else {
        add_unit(arena, flow, unit);
    }
}

/* Counts each write up or down, and drops a buffer at zero. */
typedef struct {
    GHashTable *counts;
    int change;
} WriteCounts;

static void count_write(Region *region, bool writes, void *data)
{
    WriteCounts *pending = data;
    if (!writes)
        return;
    int count = GPOINTER_TO_INT(g_hash_table_lookup(pending->counts, region->buffer)) + pending->change;
    if (count > 0)
        g_hash_table_insert(pending->counts, (void *)region->buffer, GINT_TO_POINTER(count));
    else
        g_hash_table_remove(pending->counts, region->buffer);
}

Flow *flow_new(Arena *arena, const Limits *limits, const GPtrArray *nodes)
{
    Flow *flow = ARENA_NEW(arena, Flow, 1);
    *flow = (Flow){limits, arena_list(arena), arena_table(arena, NULL, NULL)};
    g_autoptr(GHashTable) unfinished = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Node, node, nodes)
        node_visit_nested(node, count_write, &(WriteCounts){unfinished, 1});
    FOR_EACH (const Node, node, nodes) {
        add_node(arena, flow, node, unfinished);
        node_visit_nested(node, count_write, &(WriteCounts){unfinished, -1});
    }
    return flow;
}

const Unit *flow_last_writer(const Flow *flow, const Buffer *buffer)
{
    const GPtrArray *writers = g_hash_table_lookup(flow->writers, buffer);
    return writers ? writers->pdata[writers->len - 1] : NULL;
}

const Unit *flow_sole_writer(const Flow *flow, const Buffer *buffer)
{
    const GPtrArray *writers = g_hash_table_lookup(flow->writers, buffer);
    return writers && writers->len == 1 ? writers->pdata[0] : NULL;
}
