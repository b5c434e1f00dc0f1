/* Lists who reads and writes what: finds the loop that each buffer belongs to, and the boxes that each write
 * fills. */
#include "lang/check/dataflow.h"

#include <string.h>

Lattice access_reach(Arena *arena, const NodeAccess *access)
{
    const Region *region = &access->region;
    int64_t *steps =
        access->steps && region->moves ? ARENA_COPY(arena, int64_t, access->steps, MAX_RANK) : NULL;
    for (int axis = 0; steps && axis < region->buffer->shape.rank; axis++)
        steps[axis] = region->moves[axis] ? 1 : steps[axis];
    return (Lattice){region->reach, steps ? steps : access->steps};
}

Piece *dataflow_found(const Dataflow *flow, const BufferInfo *info, int number)
{
    return &g_array_index(flow->pieces, Piece, info->first + g_array_index(flow->found, int, number));
}

int dataflow_find(Dataflow *flow, const BufferInfo *info, Lattice at, int most)
{
    GArray *found = g_array_set_size(flow->found, 0);
    if (info->index)
        box_index_find(info->index, at.box, info->uneven || at.steps ? info->count : most, found);
    else if (info->count > 0)
        g_array_append_vals(found, &(int){0}, 1);
    int count = 0;
    for (int i = 0; i < (int)found->len && count < most; i++) {
        const Piece *piece = dataflow_found(flow, info, i);
        if (lattice_common(piece->write->region.buffer->shape.rank, piece->at, at, NULL) > 0)
            g_array_index(found, int, count++) = g_array_index(found, int, i);
    }
    return count;
}

bool dataflow_first_report(Dataflow *flow, Where where)
{
    return g_hash_table_size(flow->reported) < MAX_ERRORS &&
           g_hash_table_add(flow->reported,
                            g_strdup_printf("%p %d %d", (const void *)where.file, where.line, where.column));
}

Fault *dataflow_add_fault(Dataflow *flow, FaultKind kind, const Region *region, GError *error)
{
    Arena *arena = flow->graph->arena;
    Fault *fault = ARENA_NEW(arena, Fault, 1);
    *fault = (Fault){kind, region ? *region : (Region){0}, arena_list(arena),
                     arena_printf(arena, "%s", error->message)};
    g_ptr_array_add(flow->graph->faults, fault);
    g_error_free(error);
    return fault;
}

const char *dataflow_label(Dataflow *flow, const Node *node)
{
    if (node->implied)
        return arena_printf(flow->arena, "node '%s'", node->name);
    return arena_printf(flow->arena, strcmp(node->name, node->element) != 0 ? "%s '%s'" : "<%s>%.0s",
                        node->element, node->name);
}

#define REFUSE_ACCESS(flow, access, ...)                                                                     \
    do {                                                                                                     \
        (flow)->buffers[(access)->region.buffer->id].broken = true;                                          \
        if (dataflow_first_report(flow, (access)->node->where)) {                                            \
            fail_at((flow)->error, ERROR_GRAPH, (access)->node->where, __VA_ARGS__);                         \
            (flow)->error_count++;                                                                           \
        }                                                                                                    \
    } while (0)

typedef struct {
    Dataflow *flow;
    const Node *node;
} Visit;

static void note_access(Region *region, bool writes, void *data)
{
    const Visit *visit = data;
    NodeAccess access = {visit->node, visit->node, *region,
                         access_steps(visit->flow->arena, visit->node, region)};
    visit->flow->buffers[region->buffer->id].targeted |= writes;
    if (box_count(region->buffer->shape.rank, region->reach) > 0)
        g_array_append_val(writes ? visit->flow->writes : visit->flow->reads, access);
}

static void note_nodes(Dataflow *flow, const GPtrArray *nodes, const Node *around)
{
    FOR_EACH (const Node, node, nodes) {
        Visit visit = {flow, node};
        flow->nodes[node->id] = node;
        flow->loops[node->id] = around;
        node_visit_regions(node, note_access, &visit);
        if (node->kind != NODE_LOOP)
            continue;
        for (int i = 0; i < node->loop->carry_count && node->loop->control.kind == LOOP_REPEAT; i++)
            flow->buffers[node->loop->carries[i].next->id].carrier = node;
        if (node->loop->steps) {
            Region steps = region_whole(flow->graph->arena, node->loop->steps);
            note_access(&steps, true, &visit);
        }
        note_nodes(flow, node->loop->body, node);
    }
}

static bool moves_with(const Region *region, const Node *loop)
{
    return region_moves_with(region, loop->loop->depth, loop->loop->depth);
}

/* Whether a write to a buffer is seen outside a loop around it. For a branch, see join_branches. */
static bool leaves(const BufferInfo *info, const Region *region, const Node *loop)
{
    if (loop == info->carrier)
        return false;
    if (loop->loop->control.kind == LOOP_REPEAT)
        return moves_with(region, loop);
    return region_moves_with(region, 0, loop->loop->depth) ||
           (info->carrier && info->carrier->loop->depth < loop->loop->depth);
}

/* A write leaves each loop that it moves with. The first loop in which it stands still owns the buffer. */
static void find_home(Dataflow *flow, NodeAccess *write)
{
    const Buffer *buffer = write->region.buffer;
    BufferInfo *info = &flow->buffers[buffer->id];
    while (flow->loops[write->unit->id] && leaves(info, &write->region, flow->loops[write->unit->id]))
        write->unit = flow->loops[write->unit->id];
    const Node *home = flow->loops[write->unit->id];
    bool escapes = home && buffer->role == BUFFER_OUTPUT;
    for (const Node *loop = home; loop && home != info->carrier; loop = flow->loops[loop->id])
        escapes |= moves_with(&write->region, loop);
    if (!info->first_write) {
        info->first_write = write;
        info->home = home;
    }
    if (escapes || (home && home != info->home))
        REFUSE_ACCESS(
            flow, write,
            "%s writes the same elements of '%s' at every step of the <repeat> on line %d, so the steps "
            "overlap\n"
            "hand the last value out with <carry final=\"...\">, or write a part for each step, as in %s[t]",
            dataflow_label(flow, write->node), buffer->name, home->where.line, buffer->name);
    else if (home != info->home)
        REFUSE_ACCESS(
            flow, write,
            "%s and %s (line %d) overlap: the second writes '%s' at every step of a <repeat>\n" CYCLE_ADVICE,
            dataflow_label(flow, write->node), dataflow_label(flow, info->first_write->node),
            info->first_write->node->where.line, buffer->name);
}

static void lift_read(Dataflow *flow, NodeAccess *read)
{
    BufferInfo *info = &flow->buffers[read->region.buffer->id];
    info->read = true;
    while (flow->loops[read->unit->id] && flow->loops[read->unit->id] != info->home)
        read->unit = flow->loops[read->unit->id];
    if (flow->loops[read->unit->id] != info->home && !info->broken)
        REFUSE_ACCESS(
            flow, read,
            "'%s' is written at every step of the <repeat> on line %d, so it cannot be read outside "
            "that\nhand the last value out with <carry final=\"...\">",
            read->region.buffer->name, info->home->where.line);
}

/* Whether `box` lies right after or before `last` along one axis; if so `last` takes it in. */
static bool merge(int rank, Span *last, const Span *box, const int64_t *steps)
{
    int differing = -1;
    for (int axis = 0; axis < rank; axis++) {
        if (last[axis].lo == box[axis].lo && last[axis].hi == box[axis].hi)
            continue;
        if (differing >= 0 || (steps && steps[axis] > 1) ||
            (last[axis].hi != box[axis].lo && last[axis].lo != box[axis].hi))
            return false;
        differing = axis;
    }
    if (differing >= 0)
        last[differing] =
            (Span){MIN(last[differing].lo, box[differing].lo), MAX(last[differing].hi, box[differing].hi)};
    return differing >= 0;
}

/* One loop that moves the region by its own length along one axis fills the reach exactly. */
static bool tiles_its_reach(const NodeAccess *write, const Steps *steps)
{
    const Region *region = &write->region;
    int rank = region->buffer->shape.rank, moving = 0, loops = 0;
    for (int axis = 0; axis < rank; axis++)
        moving += !region->moves[axis]                                                                  ? 0
                  : formula_is_linear(region->moves[axis]) && !(write->steps && write->steps[axis] > 1) ? 1
                                                                                                        : 2;
    int64_t count = 0;
    for (int depth = 0; depth < steps->depth_count; depth++) {
        loops += steps->used[depth];
        count += steps->used[depth] ? MIN(steps->counts[depth], INT64_C(1) << 55) : 0;
    }
    return moving == 1 && loops == 1 && (Wide)count * region_count(region) == box_count(rank, region->reach);
}

static void add_pieces(Dataflow *flow, const NodeAccess *write)
{
    const Region *region = &write->region;
    int rank = region->buffer->shape.rank;
    const Node *carrier = flow->buffers[region->buffer->id].carrier;
    Piece piece = {write, access_reach(flow->arena, write)};
    bool open = false;
    for (int axis = 0; region->moves && axis < rank; axis++)
        open |= formula_is_open(region->moves[axis]);
    /* In a step of the carrier it may be elsewhere in its reach, or be skipped. */
    for (const Node *loop = flow->loops[write->node->id]; carrier && loop && loop != carrier;
         loop = flow->loops[loop->id])
        piece.loose |= loop->loop->control.formula != NULL;
    piece.loose |= carrier && region_moves_with(region, 0, carrier->loop->depth);
    if (!region->moves || open || piece.loose) {
        g_array_append_val(flow->pieces, piece);
        return;
    }
    Steps steps = {0};
    for (int axis = 0; axis < rank; axis++)
        steps_add(&steps, region->moves[axis]);
    if (tiles_its_reach(write, &steps)) {
        g_array_append_val(flow->pieces, piece);
        return;
    }
    if (steps_total(&steps) > MAX_ELEMENTS) {
        REFUSE_ACCESS(flow, write,
                      "this region has to be checked at every step, and the limit for that is %d steps",
                      MAX_ELEMENTS);
        return;
    }
    g_autoptr(GArray) boxes = g_array_new(FALSE, FALSE, (guint)rank * sizeof(Span));
    do {
        Span box[MAX_RANK];
        region_box_at(region, steps.at, box);
        g_array_append_vals(boxes, box, 1);
        for (Span *last = (Span *)boxes->data + (size_t)(boxes->len - 1) * (size_t)rank;
             boxes->len > 1 && merge(rank, last - rank, last, write->steps); last -= rank)
            g_array_set_size(boxes, boxes->len - 1);
    } while (steps_advance(&steps));
    piece.at = (Lattice){ARENA_COPY(flow->arena, Span, boxes->data, (size_t)boxes->len * (size_t)rank),
                         write->steps};
    for (guint i = 0; i < boxes->len; i++, piece.at.box += rank)
        g_array_append_val(flow->pieces, piece);
}

static int compare_writes(const void *p, const void *q)
{
    const NodeAccess *a = p, *b = q;
    return a->region.buffer != b->region.buffer ? a->region.buffer->id - b->region.buffer->id
                                                : a->node->id - b->node->id;
}

static void index_pieces(Dataflow *flow, const Buffer *buffer, BufferInfo *info)
{
    g_autofree const Span **boxes = g_new(const Span *, info->count);
    for (int i = 0; i < info->count; i++) {
        const Piece *piece = &g_array_index(flow->pieces, Piece, info->first + i);
        boxes[i] = piece->at.box;
        info->uneven |= piece->at.steps || piece->loose;
    }
    info->index = box_index_new(flow->arena, buffer->shape.rank, boxes, info->count);
}

static void index_writes(Dataflow *flow)
{
    g_array_sort(flow->writes, compare_writes);
    for (guint i = 0; i < flow->writes->len; i++) {
        NodeAccess *write = &g_array_index(flow->writes, NodeAccess, i);
        BufferInfo *info = &flow->buffers[write->region.buffer->id];
        info->first = info->first_write ? info->first : (int)flow->pieces->len;
        find_home(flow, write);
        if (!info->broken)
            add_pieces(flow, write);
        info->count = (int)flow->pieces->len - info->first;
    }
    FOR_EACH (const Buffer, buffer, flow->graph->buffers)
        if (flow->buffers[buffer->id].count > 1)
            index_pieces(flow, buffer, &flow->buffers[buffer->id]);
    for (guint i = 0; i < flow->reads->len; i++)
        lift_read(flow, &g_array_index(flow->reads, NodeAccess, i));
}

int flow_check(Graph *graph, GHashTable *excused, bool incomplete, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(NodeAccess));
    g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(NodeAccess));
    g_autoptr(GArray) pieces = g_array_sized_new(FALSE, FALSE, sizeof(Piece), 1);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GHashTable) reported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Dataflow flow = {graph,
                     arena,
                     ARENA_NEW(arena, const Node *, graph->node_count),
                     ARENA_NEW(arena, const Node *, graph->node_count),
                     ARENA_NEW(arena, BufferInfo, graph->buffers->len),
                     reads,
                     writes,
                     pieces,
                     found,
                     reported,
                     0,
                     error};
    note_nodes(&flow, graph->nodes, NULL);
    index_writes(&flow);
    check_overlaps(&flow);
    check_updates(&flow);
    if (!incomplete)
        check_gaps(&flow, excused);
    order_nodes(&flow);
    keep_unwritten(&flow);
    return flow.error_count;
}
