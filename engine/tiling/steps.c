#include "tiling/steps.h"

#include "ir/formula.h"
#include "ir/pipeline.h"
#include "lang/check/edit.h"
#include "lang/check/lattice.h"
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
    if (!shift->unrolls) {
        *quantity = quantity_over_steps(shift->arena, *quantity, shift->steps);
        return;
    }
    GError **error = *shift->error ? NULL : shift->error;
    /* A check of the range outlasts its variable. */
    if (quantity_at_step(shift->arena, quantity, shift->steps.lo, error) && quantity->formula &&
        !formula_uses_any(quantity->formula, 0, MAX_VARIABLES)) {
        formula_eval(quantity->formula, NULL, &quantity->number, error);
        quantity->formula = NULL;
    }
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

static void lift(Node *node)
{
    if (node->kind == NODE_KERNEL && node->kernel->depth > 0)
        node->kernel->depth--;
    if (node->kind != NODE_LOOP)
        return;
    node->loop->depth--;
    FOR_EACH (Node, inner, node->loop->body)
        lift(inner);
}

static void peel(Shift *shift, const GPtrArray *body, GPtrArray *nodes);

/* Puts the nodes of a branch in its place if the step alone decides that it runs, and leaves it out if the
 * step decides against it. Returns false for any other node. */
static bool peel_branch(Shift *shift, const Node *node, GPtrArray *nodes)
{
    const LoopNode *loop = node->kind == NODE_LOOP ? node->loop : NULL;
    Number test;
    if (!loop || (loop->control.kind != LOOP_THEN && loop->control.kind != LOOP_ELSE) ||
        formula_uses_any(loop->control.formula, 1, MAX_VARIABLES) ||
        !formula_eval(loop->control.formula, &shift->steps.lo, &test, NULL))
        return false;
    shift->irregular = true;
    bool runs = number_is_true(test) == (loop->control.kind == LOOP_THEN);
    GPtrArray *inside = arena_list(shift->arena);
    for (guint i = 0; runs && i < loop->body->len; i++) {
        Node *inner = node_copy(shift->arena, loop->body->pdata[i]);
        shift_node(shift, inner);
        lift(inner);
        g_ptr_array_add(inside, inner);
    }
    peel(&(Shift){shift->arena, {0, 1}, true, .error = shift->error}, inside, nodes);
    for (const Carry *carry = loop->carries; carry < loop->carries + loop->carry_count; carry++) {
        Region from = runs ? region_whole(shift->arena, carry->next) : carry->init, to = carry->final;
        if (!from.buffer || !to.buffer)
            continue;
        shift_region(&from, false, shift);
        shift_region(&to, true, shift);
        g_ptr_array_add(nodes, node_of_copy(shift->arena, node, &from, &to));
    }
    return true;
}

/* Adds the nodes of one step of a body. */
static void peel(Shift *shift, const GPtrArray *body, GPtrArray *nodes)
{
    FOR_EACH (const Node, inner, body) {
        if (peel_branch(shift, inner, nodes))
            continue;
        Node *node = node_copy(shift->arena, inner);
        shift_node(shift, node);
        lift(node);
        g_ptr_array_add(nodes, node);
    }
}

/* What the nodes of one step write. */
typedef struct {
    Arena *arena;
    const Unit *unit;
    const Node *node; /* being visited */
    bool nested;      /* inside a loop of the step */
    GArray *outside;  /* Piece */
    GArray **kept;    /* for each carry that keeps some of its value, the boxes that are not written */
    int64_t *counts;  /* and the elements that are */
    bool uncertain;   /* data decides where something is written, or whether */
} Writes;

/* Joins boxes only where they leave no gap, which other steps would have filled. */
static void add_piece(GArray *pieces, const Region *region)
{
    int rank = region->buffer->shape.rank;
    Piece piece = {region->buffer};
    memcpy(piece.box, region->reach, (size_t)rank * sizeof(Span));
    for (guint i = pieces->len; i-- > 0;) {
        Piece both = g_array_index(pieces, Piece, i);
        if (both.buffer != piece.buffer)
            continue;
        int64_t apart = box_count(rank, both.box) + box_count(rank, piece.box);
        box_widen(rank, both.box, piece.box);
        if (box_count(rank, both.box) <= apart) {
            piece = both;
            g_array_remove_index(pieces, i);
        }
    }
    g_array_append_val(pieces, piece);
}

static void note_write(Region *region, bool writes, void *data)
{
    Writes *found = data;
    const LoopNode *loop = found->unit->node->loop;
    int rank = region->buffer->shape.rank;
    if (!writes || region_reaches_nothing(region))
        return;
    if (!g_hash_table_contains(found->unit->locals, region->buffer)) {
        found->uncertain |=
            found->nested && (!region_moves_with(region, 0, 0) || region_moves_freely(region));
        add_piece(found->outside, region);
    }
    for (int i = 0; i < loop->carry_count; i++)
        if (found->kept[i] && loop->carries[i].next == region->buffer) {
            found->uncertain |= found->nested;
            boxes_subtract(found->kept[i], rank, region->reach);
            found->counts[i] += lattice_count(
                rank, (Lattice){region->reach, access_steps(found->arena, found->node, region)});
        }
}

static void note_writes(Writes *found, const GPtrArray *nodes, bool nested)
{
    FOR_EACH (const Node, node, nodes) {
        found->nested = nested;
        node_visit_regions(found->node = node, note_write, found);
        if (node->kind == NODE_LOOP)
            note_writes(found, node->loop->body, true);
    }
}

/* Lists what a step writes outside the loop, and copies what it keeps of each carry. Returns false if that is
 * not known before the step runs. */
static bool complete_step(Arena *arena, const Unit *unit, GPtrArray *nodes, GArray *outside)
{
    const LoopNode *loop = unit->node->loop;
    Writes found = {arena, unit, .outside = outside, .kept = ARENA_NEW(arena, GArray *, loop->carry_count),
                    .counts = ARENA_NEW(arena, int64_t, loop->carry_count)};
    for (int i = 0; i < loop->carry_count; i++) {
        Region all = region_whole(arena, loop->carries[i].next);
        if (loop->carries[i].keeps)
            found.kept[i] = arena_adopt(arena, boxes_new(all.rank, all.box), (GDestroyNotify)g_array_unref);
    }
    note_writes(&found, nodes, false);
    for (int i = 0; i < loop->carry_count; i++) {
        const Carry *carry = &loop->carries[i];
        for (guint j = 0; found.kept[i] && j < found.kept[i]->len; j++) {
            Region from = region_boxed(arena, carry->current, boxes_at(found.kept[i], j)), to = from;
            to.buffer = carry->next;
            found.counts[i] += region_count(&to);
            g_ptr_array_insert(nodes, 0, node_of_copy(arena, unit->node, &from, &to));
        }
        found.uncertain |= found.kept[i] && found.counts[i] != shape_count(&carry->next->shape);
    }
    return !found.uncertain;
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
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        peel(&shift, loop->body, nodes);
        if (!complete_step(arena, unit, nodes, unrolled->written))
            return fail_at(
                error, ERROR_DEVICE, unit->node->where,
                "<%s> '%s' cannot be cut small enough: what its steps leave unwritten has gaps, or "
                "depends on data\nallow more memory than the %zu MiB that it needs",
                unit->node->element, unit->node->name, (unit->bytes >> 20) + 1);
        FOR_EACH (Node, node, nodes) {
            node_replace_buffers(node, own);
            g_ptr_array_add(unrolled->nodes, node);
        }
    }
    unrolled->timeless = !shift.moved && !shift.irregular;
    return !fault || fail(error, fault->code, "%s", fault->message);
}
