#include "tiling/steps.h"

#include "ir/formula.h"
#include "ir/pipeline.h"
#include "tiling/edit.h"

#include <string.h>

/* A change to the variable of the outermost loop. */
typedef struct {
    Arena *arena;
    Span steps;
    bool unrolls;   /* the loop goes, and its first step stands for it */
    bool moved;     /* the start of a region used the variable */
    bool irregular; /* anything else did, or such a start is not linear in it */
    GError **error;
} Shift;

static void shift_value(Shift *shift, Quantity *quantity)
{
    if (shift->unrolls)
        quantity_at_step(shift->arena, quantity, shift->steps.lo, *shift->error ? NULL : shift->error);
    else
        *quantity = quantity_over_steps(shift->arena, *quantity, shift->steps);
}

static void shift_quantity(Quantity *quantity, void *data)
{
    Shift *shift = data;
    shift->irregular |= formula_uses(quantity->formula, 0);
    shift_value(shift, quantity);
}

static void shift_region(Region *region, G_GNUC_UNUSED bool writes, void *data)
{
    Shift *shift = data;
    int rank = region->buffer->shape.rank;
    if (!region->moves)
        return;
    Span *box = ARENA_COPY(shift->arena, Span, region->box, rank);
    Span *reach = ARENA_COPY(shift->arena, Span, region->reach, rank);
    const Formula **moves = ARENA_COPY(shift->arena, const Formula *, region->moves, rank);
    region->moves = NULL;
    for (int axis = 0; axis < rank; axis++) {
        if (!moves[axis])
            continue;
        shift->moved |= formula_uses(moves[axis], 0);
        shift->irregular |= formula_uses(moves[axis], 0) && !formula_is_linear(moves[axis]);
        Quantity start = {number_int(box[axis].lo), moves[axis]};
        shift_value(shift, &start);
        int64_t length = box[axis].hi - box[axis].lo, lo = 0;
        number_whole(start.number, &lo);
        Extremes starts = {lo, lo};
        box[axis] = (Span){lo, lo + length};
        if (!start.formula || formula_extremes(start.formula, &starts, NULL))
            reach[axis] = (Span){starts.least, starts.most + length};
        if ((moves[axis] = start.formula))
            region->moves = moves;
    }
    region->box = box;
    region->reach = reach;
}

static void shift_node(Shift *shift, Node *node)
{
    node_visit_nested(node, shift_region, shift);
    node_visit_quantities(shift->arena, node, shift_quantity, shift);
}

Node *loop_over_steps(Arena *arena, const Unit *unit, Span steps, bool *alike)
{
    Node *node = node_copy(arena, unit->node);
    Shift shift = {arena, steps};
    shift_node(&shift, node);
    node->loop->count = steps.hi - steps.lo;
    *alike = !shift.irregular;
    return node;
}

static void lift_loops(Node *node)
{
    if (node->kind != NODE_LOOP)
        return;
    node->loop->depth--;
    FOR_EACH (Node, inner, node->loop->body)
        lift_loops(inner);
}

typedef struct {
    const Unit *unit;
    GArray *pieces;
} Writes;

/* Joins boxes only where they leave no gap, which other steps would have filled. */
static void note_write(Region *region, bool writes, void *data)
{
    Writes *found = data;
    int rank = region->buffer->shape.rank;
    if (!writes || g_hash_table_contains(found->unit->locals, region->buffer) ||
        region_reaches_nothing(region))
        return;
    Piece piece = {region->buffer};
    memcpy(piece.box, region->reach, (size_t)rank * sizeof(Span));
    for (guint i = found->pieces->len; i-- > 0;) {
        Piece both = g_array_index(found->pieces, Piece, i);
        if (both.buffer != piece.buffer)
            continue;
        int64_t apart = box_count(rank, both.box) + box_count(rank, piece.box);
        box_widen(rank, both.box, piece.box);
        if (box_count(rank, both.box) <= apart) {
            piece = both;
            g_array_remove_index(found->pieces, i);
        }
    }
    g_array_append_val(found->pieces, piece);
}

bool loop_unroll(Arena *arena, const Unit *unit, Span steps, Unrolled *unrolled, GError **error)
{
    const LoopNode *loop = unit->node->loop;
    g_autoptr(GError) fault = NULL;
    Shift shift = {arena, .unrolls = true, .error = &fault};
    *unrolled = (Unrolled){arena_list(arena), ARENA_NEW(arena, const Buffer *, loop->carry_count),
                           .written = arena_array(arena, sizeof(Piece))};
    for (int i = 0; i < loop->carry_count; i++)
        unrolled->nexts[i] = loop->carries[i].current;

    for (shift.steps.lo = steps.lo; shift.steps.lo < steps.hi; shift.steps.lo++) {
        g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
        GHashTableIter each;
        void *local;
        for (g_hash_table_iter_init(&each, unit->locals); g_hash_table_iter_next(&each, &local, NULL);)
            g_hash_table_insert(own, local, buffer_like(arena, local, &((const Buffer *)local)->shape));
        for (int i = 0; i < loop->carry_count; i++) {
            g_hash_table_insert(own, (void *)loop->carries[i].current, (void *)unrolled->nexts[i]);
            unrolled->nexts[i] = g_hash_table_lookup(own, loop->carries[i].next);
        }
        unrolled->until = g_hash_table_lookup(own, loop->until);
        FOR_EACH (const Node, inner, loop->body) {
            Node *node = node_copy(arena, inner);
            shift_node(&shift, node);
            lift_loops(node);
            node_visit_nested(node, note_write, &(Writes){unit, unrolled->written});
            node_replace_buffers(node, own);
            g_ptr_array_add(unrolled->nodes, node);
        }
    }
    unrolled->timeless = !shift.moved && !shift.irregular;
    return !fault || fail(error, fault->code, "%s", fault->message);
}
