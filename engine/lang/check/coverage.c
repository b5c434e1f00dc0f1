/* Overlaps and gaps. */
#include "lang/check/dataflow.h"

#include <string.h>

/* Whether two nodes are in the two branches of one <if>. */
static bool are_alternatives(const Dataflow *flow, const Node *a, const Node *b)
{
    for (const Node *p = flow->loops[a->id]; p; p = flow->loops[p->id])
        for (const Node *q = flow->loops[b->id]; q; q = flow->loops[q->id])
            if (p->loop->otherwise == q || q->loop->otherwise == p)
                return true;
    return false;
}

void report_overlap(Dataflow *flow, const NodeAccess *earlier, const NodeAccess *later, const Span *common)
{
    const Node *first = earlier->node, *second = later->node;
    flow->buffers[later->region.buffer->id].broken = true;
    if (!dataflow_first_report(flow, second->where))
        return;
    Region region = region_boxed(flow->graph->arena, later->region.buffer, common);
    g_autofree char *text = region_text(&region);
    bool copies = first != second && first->where.file == second->where.file &&
                  first->where.line == second->where.line && first->where.column == second->where.column;
    GError *error = NULL;
    if (earlier == later)
        fail_at(&error, ERROR_GRAPH, second->where,
                "%s writes %s at more than one step, so the steps overlap\neach element has one writer: give "
                "each step its own region",
                dataflow_label(flow, second), text);
    else
        fail_at(&error, ERROR_GRAPH, second->where,
                "%s and %s (line %d) overlap: both write %s\neach element has one writer: %s",
                dataflow_label(flow, second), dataflow_label(flow, first), first->where.line, text,
                copies ? "put the variable of the <for> in the region or the name, as in a[i] or a{i}"
                       : "change a region, or write to a new name");
    Fault *fault = dataflow_add_fault(flow, FAULT_OVERLAP, &region, error);
    g_ptr_array_add(fault->nodes, (Node *)first);
    g_ptr_array_add(fault->nodes, (Node *)second);
}

/* Of two pieces that the branches of an <if> write, one that the other holds becomes loose. */
static void check_pair(Dataflow *flow, BufferInfo *info, Piece *earlier, Piece *later)
{
    int rank = later->write->region.buffer->shape.rank;
    Span common[MAX_RANK];
    int64_t count = lattice_common(rank, earlier->at, later->at, common);
    Piece *held = count == lattice_count(rank, later->at)     ? later
                  : count == lattice_count(rank, earlier->at) ? earlier
                                                              : NULL;
    if (held && are_alternatives(flow, earlier->write->node, later->write->node))
        info->uneven = held->loose = true;
    else
        report_overlap(flow, earlier->write, later->write, common);
}

void check_overlaps(Dataflow *flow)
{
    for (guint i = 0; i < flow->pieces->len; i++) {
        Piece *piece = &g_array_index(flow->pieces, Piece, i);
        BufferInfo *info = &flow->buffers[piece->write->region.buffer->id];
        int count =
            info->index && !piece->loose
                ? dataflow_find(flow, info, piece->at, info->uneven && !info->broken ? info->count : 2)
                : 0;
        for (int k = 0; k < count && !piece->loose; k++) {
            Piece *other = dataflow_found(flow, info, k);
            if (other != piece && !other->loose)
                check_pair(flow, info, MIN(piece, other), MAX(piece, other));
        }
    }
}

/* The elements of `at` that are written, by pieces that are not loose. */
static int64_t count_written(Dataflow *flow, const Buffer *buffer, Lattice at)
{
    const BufferInfo *info = &flow->buffers[buffer->id];
    if (info->index && !info->uneven && !at.steps)
        return box_index_volume(info->index, at.box);
    int64_t total = 0;
    for (int i = 0, count = dataflow_find(flow, info, at, info->count); i < count; i++) {
        const Piece *piece = dataflow_found(flow, info, i);
        total += piece->loose ? 0 : lattice_common(buffer->shape.rank, piece->at, at, NULL);
    }
    return total;
}

/* Halves the lattice down to its first element that is not written, then grows that as far as nothing is. */
static void find_gap(Dataflow *flow, const Buffer *buffer, Lattice within, Span *gap)
{
    int rank = buffer->shape.rank;
    Lattice part = {gap, within.steps};
    memcpy(gap, within.box, (size_t)rank * sizeof *gap);
    for (int axis = 0; axis < rank; axis++) {
        int64_t step = within.steps ? MAX(within.steps[axis], 1) : 1;
        while (gap[axis].hi - gap[axis].lo > step) {
            int64_t end = gap[axis].hi;
            gap[axis].hi = gap[axis].lo + ceil_div(end - gap[axis].lo, step) / 2 * step;
            if (count_written(flow, buffer, part) == lattice_count(rank, part))
                gap[axis] = (Span){gap[axis].hi, end};
        }
        gap[axis].hi = gap[axis].lo + 1;
    }
    for (int axis = rank - 1; axis >= 0; axis--) {
        int64_t good = gap[axis].hi, bad = within.box[axis].hi + 1;
        while (bad - good > 1) {
            gap[axis].hi = good + (bad - good) / 2;
            *(count_written(flow, buffer, (Lattice){gap}) == 0 ? &good : &bad) = gap[axis].hi;
        }
        gap[axis].hi = good;
    }
}

/* A buffer that is written but never read may be a misspelling of one that is never written. */
static const char *advise(Dataflow *flow, const Buffer *buffer)
{
    if (flow->buffers[buffer->id].count > 0)
        return "add a node that writes it, such as a <map> that fills it with 0";
    Suggestion suggestion = {.word = buffer->name};
    FOR_EACH (const Buffer, other, flow->graph->buffers)
        if (other->role == BUFFER_TEMPORARY && flow->buffers[other->id].count > 0 &&
            !flow->buffers[other->id].read)
            suggestion_offer(&suggestion, other->name);
    return suggestion.best ? arena_printf(flow->arena, "a node writes '%s': did you mean '%s' there?",
                                          suggestion.best, buffer->name)
                           : arena_printf(flow->arena, "add one with out=\"%s\"", buffer->name);
}

static void check_covered(Dataflow *flow, GHashTable *excused, const Buffer *buffer, Lattice at,
                          const Node *reader)
{
    BufferInfo *info = &flow->buffers[buffer->id];
    if ((buffer->role != BUFFER_TEMPORARY && buffer->role != BUFFER_OUTPUT) || info->broken || info->gapped ||
        (info->carrier && info->targeted) ||
        count_written(flow, buffer, at) == lattice_count(buffer->shape.rank, at) ||
        g_hash_table_contains(excused, buffer))
        return;
    info->gapped = true;
    Where where = reader ? reader->where : buffer->where;
    if (!dataflow_first_report(flow, where))
        return;
    Span gap[MAX_RANK];
    find_gap(flow, buffer, at, gap);
    Region region = region_boxed(flow->graph->arena, buffer, gap);
    g_autofree char *text = region_text(&region);
    GError *error = NULL;
    fail_at(&error, ERROR_GRAPH, where, "no node writes %s, %s%s%s\n%s", text,
            reader ? "which " : "so there is a gap in the output", reader ? dataflow_label(flow, reader) : "",
            reader ? " reads" : "", advise(flow, buffer));
    Fault *fault = dataflow_add_fault(flow, FAULT_GAP, &region, error);
    if (reader)
        g_ptr_array_add(fault->nodes, (Node *)reader);
}

void check_gaps(Dataflow *flow, GHashTable *excused)
{
    for (guint i = 0; i < flow->reads->len; i++) {
        const NodeAccess *read = &g_array_index(flow->reads, NodeAccess, i);
        check_covered(flow, excused, read->region.buffer, access_reach(flow->arena, read), read->node);
    }
    for (int id = 0; id < flow->graph->node_count; id++) {
        const Node *node = flow->nodes[id];
        for (int i = 0; node->kind == NODE_LOOP && i < node->loop->carry_count; i++) {
            const Buffer *next = node->loop->carries[i].next;
            check_covered(flow, excused, next, (Lattice){region_whole(flow->arena, next).box}, node);
        }
    }
    FOR_EACH (const Buffer, output, flow->graph->outputs)
        check_covered(flow, excused, output, (Lattice){region_whole(flow->arena, output).box}, NULL);
}
