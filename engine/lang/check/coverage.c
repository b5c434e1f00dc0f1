/* Overlaps and gaps. */
#include "lang/check/ledger.h"

#include <string.h>

/* Whether two nodes are in the two branches of one <if>. */
static bool are_alternatives(const Ledger *ledger, const Node *a, const Node *b)
{
    for (const Node *p = ledger->loops[a->id]; p; p = ledger->loops[p->id])
        for (const Node *q = ledger->loops[b->id]; q; q = ledger->loops[q->id])
            if (p->loop->otherwise == q || q->loop->otherwise == p)
                return true;
    return false;
}

void report_overlap(Ledger *ledger, const Touch *earlier, const Touch *later, const Span *common)
{
    const Node *first = earlier->node, *second = later->node;
    ledger->accounts[later->region.buffer->id].broken = true;
    if (!ledger_is_news(ledger, second->where))
        return;
    Region region = region_boxed(ledger->graph->arena, later->region.buffer, common);
    g_autofree char *text = region_text(&region);
    bool copies = first != second && first->where.file == second->where.file &&
                  first->where.line == second->where.line && first->where.column == second->where.column;
    GError *error = NULL;
    if (earlier == later)
        fail_at(&error, ERROR_GRAPH, second->where,
                "%s writes %s at more than one step, so the steps overlap\neach element has one writer: give "
                "each step its own region",
                ledger_label(ledger, second), text);
    else
        fail_at(&error, ERROR_GRAPH, second->where,
                "%s and %s (line %d) overlap: both write %s\neach element has one writer: %s",
                ledger_label(ledger, second), ledger_label(ledger, first), first->where.line, text,
                copies ? "put the variable of the <for> in the region or the name, as in a[i] or a{i}"
                       : "change a region, or write to a new name");
    Fault *fault = ledger_add_fault(ledger, FAULT_OVERLAP, &region, error);
    g_ptr_array_add(fault->nodes, (Node *)first);
    g_ptr_array_add(fault->nodes, (Node *)second);
}

/* Of two pieces that the branches of an <if> write, one that the other holds becomes loose. */
static void check_pair(Ledger *ledger, Account *account, Piece *earlier, Piece *later)
{
    int rank = later->write->region.buffer->shape.rank;
    Span common[MAX_RANK];
    int64_t count = lattice_common(rank, earlier->at, later->at, common);
    Piece *held = count == lattice_count(rank, later->at)     ? later
                  : count == lattice_count(rank, earlier->at) ? earlier
                                                              : NULL;
    if (held && are_alternatives(ledger, earlier->write->node, later->write->node))
        account->uneven = held->loose = true;
    else
        report_overlap(ledger, earlier->write, later->write, common);
}

void check_overlaps(Ledger *ledger)
{
    for (guint i = 0; i < ledger->pieces->len; i++) {
        Piece *piece = &g_array_index(ledger->pieces, Piece, i);
        Account *account = &ledger->accounts[piece->write->region.buffer->id];
        int count = account->index && !piece->loose
                        ? ledger_find(ledger, account, piece->at,
                                      account->uneven && !account->broken ? account->count : 2)
                        : 0;
        for (int k = 0; k < count && !piece->loose; k++) {
            Piece *other = ledger_found(ledger, account, k);
            if (other != piece && !other->loose)
                check_pair(ledger, account, MIN(piece, other), MAX(piece, other));
        }
    }
}

/* The elements of `at` that are written, by pieces that are not loose. */
static int64_t count_written(Ledger *ledger, const Buffer *buffer, Lattice at)
{
    const Account *account = &ledger->accounts[buffer->id];
    if (account->index && !account->uneven && !at.steps)
        return box_index_volume(account->index, at.box);
    int64_t total = 0;
    for (int i = 0, count = ledger_find(ledger, account, at, account->count); i < count; i++) {
        const Piece *piece = ledger_found(ledger, account, i);
        total += piece->loose ? 0 : lattice_common(buffer->shape.rank, piece->at, at, NULL);
    }
    return total;
}

/* Halves the lattice down to its first element that is not written, then grows that as far as nothing is. */
static void find_gap(Ledger *ledger, const Buffer *buffer, Lattice within, Span *gap)
{
    int rank = buffer->shape.rank;
    Lattice part = {gap, within.steps};
    memcpy(gap, within.box, (size_t)rank * sizeof *gap);
    for (int axis = 0; axis < rank; axis++) {
        int64_t step = within.steps ? MAX(within.steps[axis], 1) : 1;
        while (gap[axis].hi - gap[axis].lo > step) {
            int64_t end = gap[axis].hi;
            gap[axis].hi = gap[axis].lo + ceil_div(end - gap[axis].lo, step) / 2 * step;
            if (count_written(ledger, buffer, part) == lattice_count(rank, part))
                gap[axis] = (Span){gap[axis].hi, end};
        }
        gap[axis].hi = gap[axis].lo + 1;
    }
    for (int axis = rank - 1; axis >= 0; axis--) {
        int64_t good = gap[axis].hi, bad = within.box[axis].hi + 1;
        while (bad - good > 1) {
            gap[axis].hi = good + (bad - good) / 2;
            *(count_written(ledger, buffer, (Lattice){gap}) == 0 ? &good : &bad) = gap[axis].hi;
        }
        gap[axis].hi = good;
    }
}

/* A buffer that is written but never read may be a misspelling of one that is never written. */
static const char *advise(Ledger *ledger, const Buffer *buffer)
{
    if (ledger->accounts[buffer->id].count > 0)
        return "add a node that writes it, such as a <map> that fills it with 0";
    Suggestion suggestion = {.word = buffer->name};
    FOR_EACH (const Buffer, other, ledger->graph->buffers)
        if (other->role == BUFFER_TEMPORARY && ledger->accounts[other->id].count > 0 &&
            !ledger->accounts[other->id].read)
            suggestion_offer(&suggestion, other->name);
    return suggestion.best ? arena_printf(ledger->arena, "a node writes '%s': did you mean '%s' there?",
                                          suggestion.best, buffer->name)
                           : arena_printf(ledger->arena, "add one with out=\"%s\"", buffer->name);
}

static void check_covered(Ledger *ledger, GHashTable *spoiled, const Buffer *buffer, Lattice at,
                          const Node *reader)
{
    Account *account = &ledger->accounts[buffer->id];
    if ((buffer->role != BUFFER_TEMPORARY && buffer->role != BUFFER_OUTPUT) || account->broken ||
        account->gapped || (account->carrier && account->count > 0) ||
        count_written(ledger, buffer, at) == lattice_count(buffer->shape.rank, at) ||
        g_hash_table_contains(spoiled, buffer))
        return;
    account->gapped = true;
    Where where = reader ? reader->where : buffer->where;
    if (!ledger_is_news(ledger, where))
        return;
    Span gap[MAX_RANK];
    find_gap(ledger, buffer, at, gap);
    Region region = region_boxed(ledger->graph->arena, buffer, gap);
    g_autofree char *text = region_text(&region);
    GError *error = NULL;
    fail_at(&error, ERROR_GRAPH, where, "no node writes %s, %s%s%s\n%s", text,
            reader ? "which " : "so there is a gap in the output", reader ? ledger_label(ledger, reader) : "",
            reader ? " reads" : "", advise(ledger, buffer));
    Fault *fault = ledger_add_fault(ledger, FAULT_GAP, &region, error);
    if (reader)
        g_ptr_array_add(fault->nodes, (Node *)reader);
}

void check_gaps(Ledger *ledger, GHashTable *spoiled)
{
    for (guint i = 0; i < ledger->reads->len; i++) {
        const Touch *read = &g_array_index(ledger->reads, Touch, i);
        check_covered(ledger, spoiled, read->region.buffer, touch_reach(ledger->arena, read), read->node);
    }
    for (int id = 0; id < ledger->graph->node_count; id++) {
        const Node *node = ledger->nodes[id];
        for (int i = 0; node->kind == NODE_LOOP && i < node->loop->carry_count; i++) {
            const Buffer *next = node->loop->carries[i].next;
            check_covered(ledger, spoiled, next, (Lattice){region_whole(ledger->arena, next).box}, node);
        }
    }
    FOR_EACH (const Buffer, output, ledger->graph->outputs)
        check_covered(ledger, spoiled, output, (Lattice){region_whole(ledger->arena, output).box}, NULL);
}
