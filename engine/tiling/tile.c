#include "tiling/tile.h"

#include "ir/formula.h"
#include "ir/pipeline.h"
#include "tiling/edit.h"
#include "tiling/fetch.h"

#include <math.h>
#include <string.h>

enum { MOST_BOXES = 16 };

static Piece *piece_at(const GArray *pieces, guint index)
{
    return &g_array_index(pieces, Piece, index);
}

/* Adds a box to a list, joined with those that it costs little to join, and with those that it overlaps if
 * they must be `disjoint`. */
static void add_box(GArray *boxes, int rank, Piece piece, bool disjoint)
{
    while (boxes->len > 0) {
        guint nearest = 0;
        double least_waste = G_MAXDOUBLE;
        for (guint i = 0; i < boxes->len; i++) {
            Piece both = *piece_at(boxes, i);
            bool must = disjoint && box_intersect(rank, both.box, piece.box, NULL);
            double apart = (double)box_count(rank, both.box) + (double)box_count(rank, piece.box);
            box_widen(rank, both.box, piece.box);
            double waste = must ? 0 : (double)box_count(rank, both.box) / apart;
            if (waste < least_waste) {
                least_waste = waste;
                nearest = i;
            }
        }
        if (least_waste > 1.25 && boxes->len < MOST_BOXES)
            break;
        box_widen(rank, piece.box, piece_at(boxes, nearest)->box);
        g_array_remove_index(boxes, nearest);
    }
    g_array_append_val(boxes, piece);
}

const Windows *tile_windows(const Tile *tile, const Buffer *buffer)
{
    return g_hash_table_lookup(tile->by_buffer, buffer);
}

static void need(Tile *tile, const Buffer *buffer, const Span *box, bool is_private)
{
    Windows *windows = g_hash_table_lookup(tile->by_buffer, buffer);
    if (!windows) {
        WindowOrigin origin = is_private || buffer->role == BUFFER_CONST ? ORIGIN_WHOLE
                              : pass_finds_stored(tile->pass, buffer)    ? ORIGIN_STORED
                                                                         : ORIGIN_COMPUTED;
        windows = ARENA_COPY(tile->arena, Windows,
                             (&(Windows){buffer, origin, arena_array(tile->arena, sizeof(Piece))}), 1);
        g_hash_table_insert(tile->by_buffer, (void *)buffer, windows);
        g_ptr_array_add(tile->windows, windows);
    }
    Piece piece = {buffer};
    if (box && windows->origin != ORIGIN_WHOLE)
        memcpy(piece.box, box, (size_t)buffer->shape.rank * sizeof *box);
    else
        box_of_shape(&buffer->shape, piece.box);
    add_box(windows->boxes, buffer->shape.rank, piece, windows->origin != ORIGIN_STORED);
}

static void need_private_buffer(const Buffer **buffer, void *data)
{
    Tile *tile = data;
    need(tile, *buffer, NULL, !flow_last_writer(tile->pass->all->flow, *buffer));
}

static void need_private_region(Region *region, bool writes, void *data)
{
    Tile *tile = data;
    if (writes && !flow_last_writer(tile->pass->all->flow, region->buffer))
        need(tile, region->buffer, NULL, true);
}

static void need_region(Region *region, G_GNUC_UNUSED bool writes, void *tile)
{
    Span box[MAX_RANK];
    if (region_extent(region, box))
        need(tile, region->buffer, box, false);
}

static void need_whole_views(Tile *tile, const Node *node)
{
    for (int i = 0; node->kind == NODE_KERNEL && i < node->kernel->arg_count; i++) {
        const Arg *arg = &node->kernel->args[i];
        if (arg->whole && arg->in.buffer)
            need(tile, arg->in.buffer, NULL, false);
        if (arg->whole && arg->out.buffer)
            need(tile, arg->out.buffer, NULL, false);
    }
    if (node->kind == NODE_LOOP)
        FOR_EACH (const Node, inner, node->loop->body)
            need_whole_views(tile, inner);
}

/* Returns the part's nodes, in an order that could run. */
static GPtrArray *add_part(Tile *tile, const Unit *unit, const Span *points)
{
    GPtrArray *all = tile->parts.nodes, *nodes = tile->parts.nodes = arena_list(tile->arena);
    guint known_states = tile->parts.states->len;
    part_add(&tile->parts, unit, points);
    tile->parts.nodes = all;
    tile->unsound |= node_is_fetch(unit->node);

    for (guint i = known_states; i < tile->parts.states->len; i++)
        if (g_array_index(tile->parts.states, State, i).in)
            need(tile, g_array_index(tile->parts.states, State, i).in, NULL, true);
    FOR_EACH (const Node, node, nodes) {
        loop_visit_buffers(node, need_private_buffer, tile);
        node_visit_nested(node, need_private_region, tile);
    }
    for (guint i = nodes->len; i-- > 0;) {
        node_visit_nested(nodes->pdata[i], need_region, tile);
        need_whole_views(tile, nodes->pdata[i]);
        g_ptr_array_add(all, nodes->pdata[i]);
    }
    return nodes;
}

static void root_box(const Tile *tile, const Root *root, Span *box)
{
    const Pass *pass = tile->pass;
    memcpy(box, root->space, sizeof root->space);
    for (int axis = 0; axis < pass->space.rank; axis++)
        if (pass->axes >> axis & 1) {
            int64_t lo = box[root->first + axis].lo;
            box[root->first + axis] = (Span){lo + tile->box[axis].lo, lo + tile->box[axis].hi};
        }
}

/* The search for what a part writes of one buffer. */
typedef struct {
    Sink sink;
    double elements;
} Written;

static void note_written(Region *region, bool writes, void *data)
{
    Written *written = data;
    int rank = region->buffer->shape.rank;
    if (!writes || region->buffer != written->sink.piece.buffer || region_reaches_nothing(region))
        return;
    if (written->elements == 0)
        memcpy(written->sink.piece.box, region->reach, (size_t)rank * sizeof(Span));
    box_widen(rank, written->sink.piece.box, region->reach);
    Steps steps = {0};
    for (int axis = 0; region->moves && axis < rank; axis++)
        steps_add(&steps, region->moves[axis]);
    written->elements +=
        region_moves_freely(region) ? -INFINITY : steps_total(&steps) * (double)region_count(region);
}

static void add_root_unit(Tile *tile, const Root *root)
{
    const Unit *unit = root->unit;
    Span points[MAX_RANK];
    root_box(tile, root, points);
    for (guint i = 0; i < unit->writes->len; i++)
        tile->unsound |= tile_windows(tile, piece_at(unit->writes, i)->buffer) != NULL;
    Combine combine = COMBINE_NONE;
    for (int axis = 0; axis < root->rank; axis++)
        if (unit->division.combined >> axis & 1 && !box_equal(1, &points[axis], &root->space[axis]))
            combine = unit->division.combine;
    GPtrArray *nodes = add_part(tile, unit, points);
    g_ptr_array_add(tile->units, (void *)unit);
    for (guint i = 0; i < unit->writes->len; i++) {
        Written written = {{{piece_at(unit->writes, i)->buffer}, combine}};
        FOR_EACH (const Node, node, nodes)
            node_visit_nested(node, note_written, &written);
        if (written.elements == 0)
            continue;
        /* A gap in a sink would replace what another tile has stored there. */
        tile->unsound |= written.elements <
                         (double)box_count(written.sink.piece.buffer->shape.rank, written.sink.piece.box);
        g_array_append_val(tile->sinks, written.sink);
    }
}

/* Takes the unit if it is a root, and otherwise sets `points` to the boxes of its work that are needed. */
static void find_points(Tile *tile, const Unit *unit, GArray *points)
{
    g_array_set_size(points, 0);
    for (guint i = 0; i < tile->pass->roots->len; i++)
        if (pass_root(tile->pass, i)->unit == unit) {
            add_root_unit(tile, pass_root(tile->pass, i));
            return;
        }
    for (guint i = 0; i < unit->writes->len; i++) {
        const Piece *write = piece_at(unit->writes, i);
        const Windows *windows = tile_windows(tile, write->buffer);
        for (guint j = 0; windows && windows->origin == ORIGIN_COMPUTED && j < windows->boxes->len; j++) {
            const Span *box = piece_at(windows->boxes, j)->box;
            Piece found = {0};
            if (box_intersect(write->buffer->shape.rank, write->box, box, NULL) &&
                part_find(unit, write->buffer, box, found.box))
                add_box(points, unit->division.domain.rank, found, true);
        }
    }
}

static void add_parts(Tile *tile, const Unit *unit, const GArray *points)
{
    for (guint i = 0; i < points->len; i++)
        add_part(tile, unit, piece_at(points, i)->box);
    if (points->len > 0)
        g_ptr_array_add(tile->units, (void *)unit);
}

static Tile *tile_begin(const Pass *pass, const Span *box)
{
    Arena *arena = arena_new();
    Tile *tile = ARENA_NEW(arena, Tile, 1);
    *tile = (Tile){arena,
                   pass,
                   .parts = {arena, arena_list(arena), arena_array(arena, sizeof(State)), g_string_new(NULL)},
                   .units = arena_list(arena),
                   .windows = arena_list(arena),
                   .by_buffer = arena_table(arena, NULL, NULL),
                   .sinks = arena_array(arena, sizeof(Sink))};
    memcpy(tile->box, box, (size_t)pass->space.rank * sizeof *box);
    for (guint i = 0; i < pass->roots->len; i++) {
        Sink sink = {{pass_root(pass, i)->buffer}};
        if (!sink.piece.buffer)
            continue;
        root_box(tile, pass_root(pass, i), sink.piece.box);
        need(tile, sink.piece.buffer, sink.piece.box, false);
        g_array_append_val(tile->sinks, sink);
    }
    return tile;
}

Tile *tile_new(const Pass *pass, const Span *box)
{
    Tile *tile = tile_begin(pass, box);
    const GPtrArray *units = pass->all->flow->units;
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(Piece));
    for (guint i = units->len; i-- > 0;) {
        find_points(tile, units->pdata[i], points);
        add_parts(tile, units->pdata[i], points);
    }
    return tile;
}

Tile *tile_numbered(const Pass *pass, int64_t number)
{
    Span box[MAX_RANK];
    pass_tile_box(pass, number, box);
    return tile_new(pass, box);
}

void tile_free(Tile *tile)
{
    if (!tile)
        return;
    g_string_free(tile->parts.key, true);
    arena_free(tile->arena);
}

static bool overlap_widely(const Unit *unit, const GArray *mine, const GArray *theirs)
{
    int rank = unit->division.domain.rank;
    int64_t common = 0;
    Span both[MAX_RANK];
    for (guint i = 0; i < mine->len; i++)
        for (guint j = 0; j < theirs->len; j++)
            if (box_intersect(rank, piece_at(mine, i)->box, piece_at(theirs, j)->box, both))
                common += box_count(rank, both);
    return common > shape_count(&unit->division.domain) / 4;
}

/* Whether every tile may as well do all of a unit's work again. */
static bool is_slight(const Limits *limits, const Unit *unit)
{
    enum { MOST_BYTES = 1 << 16, MOST_WORK = 1 << 20 };
    return unit->bytes <= MIN(limits_least(limits) / 32, MOST_BYTES) && unit->node->kind != NODE_LOOP &&
           unit->division.work * (double)shape_count(&unit->division.domain) <= MOST_WORK;
}

void tile_find_shared(const Pass *pass, int axis, GPtrArray *shared)
{
    const Flow *flow = pass->all->flow;
    Pass cut = *pass;
    cut.axes = 1U << axis;
    Span box[MAX_RANK];
    box_of_shape(&pass->space, box);
    int64_t early = pass->space.dims[axis] / 4, late = pass->space.dims[axis] - 1 - early;
    box[axis] = (Span){early, early + 1};
    g_autoptr(Tile) one = tile_begin(&cut, box);
    box[axis] = (Span){late, late + 1};
    g_autoptr(Tile) other = tile_begin(&cut, box);

    g_autoptr(GArray) mine = g_array_new(false, false, sizeof(Piece));
    g_autoptr(GArray) theirs = g_array_new(false, false, sizeof(Piece));
    for (guint i = flow->units->len; i-- > 0;) {
        const Unit *unit = flow->units->pdata[i];
        find_points(one, unit, mine);
        find_points(other, unit, theirs);
        bool stops = mine->len > 0 && overlap_widely(unit, mine, theirs) && !is_slight(flow->limits, unit);
        for (guint j = 0; stops && j < unit->writes->len; j++)
            stops = flow_last_writer(flow, piece_at(unit->writes, j)->buffer)->position < pass->position;
        for (guint j = 0; stops && j < unit->writes->len; j++) {
            const Buffer *buffer = piece_at(unit->writes, j)->buffer;
            const Windows *windows = tile_windows(one, buffer);
            if (windows && windows->origin == ORIGIN_COMPUTED && !g_ptr_array_find(shared, buffer, NULL))
                g_ptr_array_add(shared, (void *)buffer);
        }
        if (!stops) {
            add_parts(one, unit, mine);
            add_parts(other, unit, theirs);
        }
    }
}
