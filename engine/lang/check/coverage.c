/* Overlaps and gaps. */
#include "lang/check/ledger.h"

#include <string.h>

static Region box_region(Ledger *ledger, const Buffer *buffer, const Span *box)
{
    Region region = region_whole(ledger->graph->arena, buffer);
    region.box = region.reach = ARENA_COPY(ledger->graph->arena, Span, box, buffer->shape.rank);
    return region;
}

static void report_overlap(Ledger *ledger, const Piece *earlier, const Piece *later)
{
    const Node *first = earlier->write->node, *second = later->write->node;
    const Buffer *buffer = later->write->region.buffer;
    if (!ledger_is_news(ledger, second->where))
        return;
    Span common[MAX_RANK];
    box_intersect(buffer->shape.rank, earlier->box, later->box, common);
    Region region = box_region(ledger, buffer, common);
    g_autofree char *text = region_text(&region);
    bool copies = first != second && first->where.file == second->where.file &&
                  first->where.line == second->where.line && first->where.column == second->where.column;
    GError *error = NULL;
    if (earlier->write == later->write)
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

void check_overlaps(Ledger *ledger)
{
    const Piece *pieces = (const Piece *)ledger->pieces->data;
    for (guint i = 0; i < ledger->pieces->len; i++) {
        const Piece *piece = &pieces[i];
        Account *account = &ledger->accounts[piece->write->region.buffer->id];
        const Piece *other = account->index ? ledger_find(ledger, account, piece->box, piece) : NULL;
        if (other) {
            account->broken = true;
            report_overlap(ledger, MIN(piece, other), MAX(piece, other));
        }
    }
}

static int64_t written(const Ledger *ledger, const Buffer *buffer, const Span *box)
{
    const Account *account = &ledger->accounts[buffer->id];
    Span common[MAX_RANK];
    if (account->index)
        return box_index_volume(account->index, box);
    bool meets = account->count &&
                 box_intersect(buffer->shape.rank, g_array_index(ledger->pieces, Piece, account->first).box,
                               box, common);
    return meets ? box_count(buffer->shape.rank, common) : 0;
}

/* Halves the box down to its first element that is not written, then grows that as far as nothing is. */
static void find_gap(const Ledger *ledger, const Buffer *buffer, const Span *within, Span *gap)
{
    int rank = buffer->shape.rank;
    memcpy(gap, within, (size_t)rank * sizeof *gap);
    for (int axis = 0; axis < rank; axis++) {
        while (gap[axis].hi - gap[axis].lo > 1) {
            int64_t end = gap[axis].hi;
            gap[axis].hi = (gap[axis].lo + end) / 2;
            if (written(ledger, buffer, gap) == box_count(rank, gap))
                gap[axis] = (Span){gap[axis].hi, end};
        }
    }
    for (int axis = rank - 1; axis >= 0; axis--) {
        int64_t good = gap[axis].hi, bad = within[axis].hi + 1;
        while (bad - good > 1) {
            gap[axis].hi = good + (bad - good) / 2;
            *(written(ledger, buffer, gap) == 0 ? &good : &bad) = gap[axis].hi;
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

static void check_covered(Ledger *ledger, GHashTable *spoiled, const Buffer *buffer, const Span *box,
                          const Node *reader)
{
    Account *account = &ledger->accounts[buffer->id];
    if ((buffer->role != BUFFER_TEMPORARY && buffer->role != BUFFER_OUTPUT) || account->broken ||
        account->gapped || written(ledger, buffer, box) == box_count(buffer->shape.rank, box) ||
        g_hash_table_contains(spoiled, buffer))
        return;
    account->gapped = true;
    Where where = reader ? reader->where : buffer->where;
    if (!ledger_is_news(ledger, where))
        return;
    Span gap[MAX_RANK];
    find_gap(ledger, buffer, box, gap);
    Region region = box_region(ledger, buffer, gap);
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
        check_covered(ledger, spoiled, read->region.buffer, read->region.reach, read->node);
    }
    for (int id = 0; id < ledger->graph->node_count; id++) {
        const Node *node = ledger->nodes[id];
        for (int i = 0; node->kind == NODE_LOOP && i < node->loop->carry_count; i++) {
            const Buffer *next = node->loop->carries[i].next;
            check_covered(ledger, spoiled, next, region_whole(ledger->arena, next).box, node);
        }
    }
    FOR_EACH (const Buffer, output, ledger->graph->outputs)
        check_covered(ledger, spoiled, output, region_whole(ledger->arena, output).box, NULL);
}
