/* Puts nodes after those whose writes they read, and finds cycles.
 *
 * A depth-first walk starts from the nodes that nothing reads, which keeps a chain's nodes together. It asks
 * the index only for a writer that has not been placed yet, so a thousand readers of a thousand writers cost
 * two thousand searches and not a million. */
#include "lang/check/dataflow.h"

typedef enum { UNSEEN, OPEN, PLACED } Progress;

/* A node's reads and pieces are lists, linked by their numbers in the dataflow, plus 1. */
typedef struct {
    Progress progress;
    int read, piece;
    bool wanted;  /* something reads a buffer that it writes */
    bool updates; /* it writes to a `next` where its writes may meet others */
} Unit;

typedef struct {
    Dataflow *flow;
    Unit *units;
    int *next_read, *next_piece;
    GPtrArray *stack; /* Node */
} Walk;

static const NodeAccess *current_read(const Walk *walk, const Node *node)
{
    return &g_array_index(walk->flow->reads, NodeAccess, walk->units[node->id].read - 1);
}

static void report_cycle(Walk *walk, const Node *first)
{
    Dataflow *flow = walk->flow;
    if (!dataflow_first_report(flow, first->where))
        return;
    guint start = walk->stack->len - 1;
    while (walk->stack->pdata[start] != first)
        start--;
    guint length = walk->stack->len - start;
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) steps = g_string_new(NULL);
    for (guint i = 0; i < MIN(length, MAX_LISTED); i++) {
        const Node *node = walk->stack->pdata[start + i];
        const NodeAccess *read = current_read(walk, node);
        g_autofree char *text = region_text(&read->region);
        g_string_append_printf(names, "%s -> ", node->name);
        g_string_append_printf(steps, "\n%s (line %d) needs %s", dataflow_label(flow, read->node),
                               read->node->where.line, text);
    }
    if (length > MAX_LISTED)
        g_string_append_printf(steps, "\nand %u more", length - MAX_LISTED);
    GError *error = NULL;
    fail_at(&error, ERROR_GRAPH, first->where, "there is a cycle: %s%s%s\n%s", names->str,
            length > MAX_LISTED ? "..." : first->name, steps->str,
            length == 1 && first->kind == NODE_LOOP ? "what a loop writes outside itself is ready only when "
                                                      "it ends; pass values between steps with <carry>"
                                                    : CYCLE_ADVICE);
    Fault *fault = dataflow_add_fault(flow, FAULT_CYCLE, NULL, error);
    for (guint i = walk->stack->len; i-- > start;)
        g_ptr_array_add(fault->nodes, walk->stack->pdata[i]);
}

static void place(Walk *walk, const Node *node)
{
    Dataflow *flow = walk->flow;
    const Node *loop = flow->loops[node->id];
    walk->units[node->id].progress = PLACED;
    g_ptr_array_add(loop ? loop->loop->body : flow->graph->nodes, (Node *)node);
    for (int piece = walk->units[node->id].piece; piece; piece = walk->next_piece[piece - 1]) {
        const BufferInfo *info =
            &flow->buffers[g_array_index(flow->pieces, Piece, piece - 1).write->region.buffer->id];
        if (info->index)
            box_index_hide(info->index, piece - 1 - info->first);
    }
}

static void visit(Walk *walk, const Node *start)
{
    Dataflow *flow = walk->flow;
    if (walk->units[start->id].progress == UNSEEN)
        g_ptr_array_add(walk->stack, (Node *)start);
    while (walk->stack->len > 0) {
        const Node *node = walk->stack->pdata[walk->stack->len - 1];
        Unit *unit = &walk->units[node->id];
        unit->progress = OPEN;
        if (!unit->read) {
            place(walk, g_ptr_array_steal_index(walk->stack, walk->stack->len - 1));
            continue;
        }
        const NodeAccess *read = current_read(walk, node);
        const BufferInfo *info = &flow->buffers[read->region.buffer->id];
        const Piece *piece = !info->broken && dataflow_find(flow, info, access_reach(flow->arena, read), 1)
                                 ? dataflow_found(flow, info, 0)
                                 : NULL;
        Progress progress = piece ? walk->units[piece->write->unit->id].progress : PLACED;
        if (progress == OPEN)
            report_cycle(walk, piece->write->unit);
        if (progress == UNSEEN)
            g_ptr_array_add(walk->stack, (Node *)piece->write->unit);
        else
            unit->read = walk->next_read[unit->read - 1];
    }
}

void order_nodes(Dataflow *flow)
{
    Arena *arena = flow->arena;
    int count = flow->graph->node_count;
    Walk walk = {flow, ARENA_NEW(arena, Unit, count), ARENA_NEW(arena, int, flow->reads->len),
                 ARENA_NEW(arena, int, flow->pieces->len), arena_list(arena)};
    for (int i = (int)flow->reads->len; i > 0; i--) {
        Unit *unit = &walk.units[g_array_index(flow->reads, NodeAccess, i - 1).unit->id];
        walk.next_read[i - 1] = unit->read;
        unit->read = i;
    }
    for (int i = (int)flow->pieces->len; i > 0; i--) {
        const NodeAccess *write = g_array_index(flow->pieces, Piece, i - 1).write;
        Unit *unit = &walk.units[write->unit->id];
        walk.next_piece[i - 1] = unit->piece;
        unit->piece = i;
        const BufferInfo *info = &flow->buffers[write->region.buffer->id];
        unit->wanted |= info->read;
        unit->updates |= info->carrier && info->uneven && info->count > 1;
    }
    g_ptr_array_set_size(flow->graph->nodes, 0);
    for (int id = 0; id < count; id++)
        if (flow->nodes[id]->kind == NODE_LOOP)
            g_ptr_array_set_size(flow->nodes[id]->loop->body, 0);
    /* Where writes to a `next` meet, the last one counts, so they keep the order of the file. */
    for (int id = 0; id < count; id++)
        if (walk.units[id].updates)
            visit(&walk, flow->nodes[id]);
    for (int id = 0; id < count; id++)
        if (!walk.units[id].wanted)
            visit(&walk, flow->nodes[id]);
    for (int id = 0; id < count; id++)
        visit(&walk, flow->nodes[id]);
}
