/* Puts nodes after those whose writes they read, and finds cycles.
 *
 * A depth-first walk starts from the nodes that nothing reads, which keeps a chain's nodes together. It asks
 * the index only for a writer that has not been placed yet, so a thousand readers of a thousand writers cost
 * two thousand searches and not a million. */
#include "lang/check/ledger.h"

typedef enum { UNSEEN, OPEN, PLACED } Progress;

/* A node's reads and pieces are lists, linked by their numbers in the ledger, plus 1. */
typedef struct {
    Progress progress;
    int read, piece;
    bool wanted; /* something reads a buffer that it writes */
} Unit;

typedef struct {
    Ledger *ledger;
    Unit *units;
    int *next_read, *next_piece;
    GPtrArray *stack; /* Node */
} Walk;

static const Touch *current_read(const Walk *walk, const Node *node)
{
    return &g_array_index(walk->ledger->reads, Touch, walk->units[node->id].read - 1);
}

static void report_cycle(Walk *walk, const Node *first)
{
    Ledger *ledger = walk->ledger;
    if (!ledger_is_news(ledger, first->where))
        return;
    guint start = walk->stack->len - 1;
    while (walk->stack->pdata[start] != first)
        start--;
    guint length = walk->stack->len - start;
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) steps = g_string_new(NULL);
    for (guint i = 0; i < MIN(length, MAX_LISTED); i++) {
        const Node *node = walk->stack->pdata[start + i];
        const Touch *read = current_read(walk, node);
        g_autofree char *text = region_text(&read->region);
        g_string_append_printf(names, "%s -> ", node->name);
        g_string_append_printf(steps, "\n%s (line %d) needs %s", ledger_label(ledger, read->node),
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
    Fault *fault = ledger_add_fault(ledger, FAULT_CYCLE, NULL, error);
    for (guint i = walk->stack->len; i-- > start;)
        g_ptr_array_add(fault->nodes, walk->stack->pdata[i]);
}

static void place(Walk *walk, const Node *node)
{
    Ledger *ledger = walk->ledger;
    const Node *loop = ledger->loops[node->id];
    walk->units[node->id].progress = PLACED;
    g_ptr_array_add(loop ? loop->loop->body : ledger->graph->nodes, (Node *)node);
    for (int piece = walk->units[node->id].piece; piece; piece = walk->next_piece[piece - 1]) {
        const Account *account =
            &ledger->accounts[g_array_index(ledger->pieces, Piece, piece - 1).write->region.buffer->id];
        if (account->index)
            box_index_hide(account->index, piece - 1 - account->first);
    }
}

static void visit(Walk *walk, const Node *start)
{
    Ledger *ledger = walk->ledger;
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
        const Touch *read = current_read(walk, node);
        const Account *account = &ledger->accounts[read->region.buffer->id];
        const Piece *piece =
            !account->broken && ledger_find(ledger, account, touch_reach(ledger->arena, read), 1)
                ? ledger_found(ledger, account, 0)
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

void order_nodes(Ledger *ledger)
{
    Arena *arena = ledger->arena;
    int count = ledger->graph->node_count;
    Walk walk = {ledger, ARENA_NEW(arena, Unit, count), ARENA_NEW(arena, int, ledger->reads->len),
                 ARENA_NEW(arena, int, ledger->pieces->len), arena_list(arena)};
    for (int i = (int)ledger->reads->len; i > 0; i--) {
        Unit *unit = &walk.units[g_array_index(ledger->reads, Touch, i - 1).unit->id];
        walk.next_read[i - 1] = unit->read;
        unit->read = i;
    }
    for (int i = (int)ledger->pieces->len; i > 0; i--) {
        const Touch *write = g_array_index(ledger->pieces, Piece, i - 1).write;
        Unit *unit = &walk.units[write->unit->id];
        walk.next_piece[i - 1] = unit->piece;
        unit->piece = i;
        unit->wanted |= ledger->accounts[write->region.buffer->id].read;
    }
    g_ptr_array_set_size(ledger->graph->nodes, 0);
    for (int id = 0; id < count; id++)
        if (ledger->nodes[id]->kind == NODE_LOOP)
            g_ptr_array_set_size(ledger->nodes[id]->loop->body, 0);
    for (int id = 0; id < count; id++)
        if (!walk.units[id].wanted)
            visit(&walk, ledger->nodes[id]);
    for (int id = 0; id < count; id++)
        visit(&walk, ledger->nodes[id]);
}
