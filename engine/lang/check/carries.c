/* Carries whose `next` is written in part. The rest keeps its value. */
#include "lang/check/dataflow.h"

/* The rim around what maps write is copied by more maps, so that the loop stays plain and its steps can be
 * tiled in time. It is a rim if it is no more than this share of the whole, in so many boxes. */
enum { RIM_SHARE = 4, RIM_BOXES = 2 * MAX_RANK };

/* The innermost loop around a node that may skip it, up to `carrier`; or NULL. */
static const Node *skipper(const Dataflow *flow, const Node *node, const Node *carrier)
{
    do
        node = flow->loops[node->id];
    while (node && node != carrier && !node->loop->control.formula);
    return node == carrier ? NULL : node;
}

/* Only what is certain is refused. Where the run decides positions or branches, two writes may never meet. */
static void check_apart(Dataflow *flow, const Node *carrier, const NodeAccess *a, const NodeAccess *b,
                        int64_t *budget)
{
    int rank = a->region.buffer->shape.rank;
    const Node *skippers[] = {skipper(flow, a->node, carrier), skipper(flow, b->node, carrier)};
    if (skippers[0] && skippers[1] && skippers[0] != skippers[1])
        return;
    Steps steps = {0};
    for (int side = 0; side < 2; side++) {
        const Region *region = &(side ? b : a)->region;
        for (int axis = 0; region->moves && axis < rank; axis++) {
            if (formula_is_open(region->moves[axis]))
                return;
            steps_add(&steps, region->moves[axis]);
        }
    }
    do {
        Span boxes[2][MAX_RANK], common[MAX_RANK];
        region_box_at(&a->region, steps.at, boxes[0]);
        region_box_at(&b->region, steps.at, boxes[1]);
        if (lattice_common(rank, (Lattice){boxes[0], a->steps}, (Lattice){boxes[1], b->steps}, common) > 0) {
            report_overlap(flow, a, b, common);
            return;
        }
    } while (--*budget > 0 && steps_advance(&steps));
}

void check_updates(Dataflow *flow)
{
    int64_t budget = MAX_ELEMENTS;
    for (guint i = 0; i < flow->pieces->len; i++) {
        const Piece *piece = &g_array_index(flow->pieces, Piece, i);
        const BufferInfo *info = &flow->buffers[piece->write->region.buffer->id];
        int count = info->carrier && piece->loose ? dataflow_find(flow, info, piece->at, info->count) : 0;
        for (int k = 0; k < count && !info->broken; k++) {
            const Piece *other = dataflow_found(flow, info, k);
            if (other->write != piece->write && (other < piece || !other->loose))
                check_apart(flow, info->carrier, MIN(piece, other)->write, MAX(piece, other)->write, &budget);
        }
    }
}

typedef struct {
    Arena *arena;
    const Carry *carry;
    const Piece *pieces; /* of its `next` */
    int count;
} Update;

/* What no node writes of `next` is as in `current`. */
static void read_kept(Region *region, bool writes, void *data)
{
    const Update *update = data;
    bool kept = !writes && region->buffer == update->carry->next;
    for (int i = 0; kept && i < update->count; i++)
        kept = !box_intersect(region->buffer->shape.rank, region->reach, update->pieces[i].at.box, NULL);
    if (kept)
        region->buffer = update->carry->current;
}

/* The optimiser takes a region that stands still to be written for certain, and would hand its values
 * straight to the readers. So one that a branch may skip gets a formula for its start. */
static void make_uncertain(Region *region, bool writes, void *data)
{
    const Update *update = data;
    if (!writes || region->buffer != update->carry->next || region->moves)
        return;
    int64_t start = region->box[0].lo;
    const Formula **moves = ARENA_NEW(update->arena, const Formula *, region->buffer->shape.rank);
    moves[0] = quantity_checked(update->arena, (Quantity){number_int(start)}, (Extremes){start, start}, "",
                                (Where){0})
                   .formula;
    region->moves = moves;
}

static void keep_rest(Dataflow *flow, const Node *loop, Carry *carry)
{
    const BufferInfo *info = &flow->buffers[carry->next->id];
    Arena *arena = flow->graph->arena;
    int rank = carry->next->shape.rank;
    int64_t whole = shape_count(&carry->next->shape), rest = whole;
    const Piece *pieces = (const Piece *)flow->pieces->data + info->first;
    Update update = {arena, carry, pieces, info->count};
    bool by_maps = info->count > 0;
    for (const Piece *piece = pieces; piece < pieces + info->count; piece++) {
        rest -= piece->loose ? 0 : lattice_count(rank, piece->at);
        carry->keeps |= piece->loose;
        if (piece->loose && info->read && rank > 0)
            node_visit_regions(piece->write->node, make_uncertain, &update);
        by_maps &= piece->write->node->kind == NODE_MAP && piece->write->unit == piece->write->node &&
                   !piece->at.steps;
    }
    for (guint i = 0; info->read && rest > 0 && i < flow->reads->len; i++) {
        const NodeAccess *read = &g_array_index(flow->reads, NodeAccess, i);
        if (read->region.buffer == carry->next)
            node_visit_regions(read->node, read_kept, &update);
    }
    if (carry->keeps || rest == 0)
        return;
    g_autoptr(GArray) rim = boxes_new(rank, region_whole(flow->arena, carry->next).box);
    for (int i = 0; i < info->count && rim->len <= RIM_BOXES; i++)
        boxes_subtract(rim, rank, pieces[i].at.box);
    carry->keeps = !by_maps || rest > whole / RIM_SHARE || rim->len > RIM_BOXES;
    for (guint i = 0; !carry->keeps && i < rim->len; i++) {
        Region from = region_boxed(arena, carry->current, boxes_at(rim, i)), to = from;
        to.buffer = carry->next;
        const Node *writer = pieces->write->node;
        g_ptr_array_insert(loop->loop->body, 0,
                           graph_new_copy(flow->graph, writer, writer->group, &from, &to));
    }
}

void keep_unwritten(Dataflow *flow)
{
    for (int id = 0, count = flow->graph->node_count; id < count; id++) {
        const Node *node = flow->nodes[id];
        for (int i = 0; node->kind == NODE_LOOP && i < node->loop->carry_count; i++) {
            const BufferInfo *info = &flow->buffers[node->loop->carries[i].next->id];
            if (info->carrier && !info->broken)
                keep_rest(flow, node, &node->loop->carries[i]);
        }
    }
}
