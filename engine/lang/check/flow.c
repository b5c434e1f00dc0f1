/* Builds the ledger: finds the loop that each buffer belongs to, and the boxes that each write fills. */
#include "lang/check/ledger.h"

#include <string.h>

Lattice touch_reach(Arena *arena, const Touch *touch)
{
    const Region *region = &touch->region;
    int64_t *steps =
        touch->steps && region->moves ? ARENA_COPY(arena, int64_t, touch->steps, MAX_RANK) : NULL;
    for (int axis = 0; steps && axis < region->buffer->shape.rank; axis++)
        steps[axis] = region->moves[axis] ? 1 : steps[axis];
    return (Lattice){region->reach, steps ? steps : touch->steps};
}

Piece *ledger_found(const Ledger *ledger, const Account *account, int number)
{
    return &g_array_index(ledger->pieces, Piece, account->first + g_array_index(ledger->found, int, number));
}

int ledger_find(Ledger *ledger, const Account *account, Lattice at, int most)
{
    GArray *found = g_array_set_size(ledger->found, 0);
    if (account->index)
        box_index_find(account->index, at.box, account->uneven || at.steps ? account->count : most, found);
    else if (account->count > 0)
        g_array_append_vals(found, &(int){0}, 1);
    int count = 0;
    for (int i = 0; i < (int)found->len && count < most; i++) {
        const Piece *piece = ledger_found(ledger, account, i);
        if (lattice_common(piece->write->region.buffer->shape.rank, piece->at, at, NULL) > 0)
            g_array_index(found, int, count++) = g_array_index(found, int, i);
    }
    return count;
}

bool ledger_is_news(Ledger *ledger, Where where)
{
    return g_hash_table_size(ledger->reported) < MAX_ERRORS &&
           g_hash_table_add(ledger->reported,
                            g_strdup_printf("%p %d %d", (const void *)where.file, where.line, where.column));
}

Fault *ledger_add_fault(Ledger *ledger, FaultKind kind, const Region *region, GError *error)
{
    Arena *arena = ledger->graph->arena;
    Fault *fault = ARENA_NEW(arena, Fault, 1);
    *fault = (Fault){kind, region ? *region : (Region){0}, arena_list(arena),
                     arena_printf(arena, "%s", error->message)};
    g_ptr_array_add(ledger->graph->faults, fault);
    g_error_free(error);
    return fault;
}

const char *ledger_label(Ledger *ledger, const Node *node)
{
    if (node->implied)
        return arena_printf(ledger->arena, "node '%s'", node->name);
    return arena_printf(ledger->arena, strcmp(node->name, node->element) != 0 ? "%s '%s'" : "<%s>%.0s",
                        node->element, node->name);
}

#define REFUSE_TOUCH(ledger, touch, ...)                                                                     \
    do {                                                                                                     \
        (ledger)->accounts[(touch)->region.buffer->id].broken = true;                                        \
        if (ledger_is_news(ledger, (touch)->node->where)) {                                                  \
            fail_at((ledger)->error, ERROR_GRAPH, (touch)->node->where, __VA_ARGS__);                        \
            (ledger)->error_count++;                                                                         \
        }                                                                                                    \
    } while (0)

typedef struct {
    Ledger *ledger;
    const Node *node;
} Visit;

static void note_touch(Region *region, bool writes, void *data)
{
    const Visit *visit = data;
    Touch touch = {visit->node, visit->node, *region,
                   access_steps(visit->ledger->arena, visit->node, region)};
    if (box_count(region->buffer->shape.rank, region->reach) > 0)
        g_array_append_val(writes ? visit->ledger->writes : visit->ledger->reads, touch);
}

static void note_nodes(Ledger *ledger, const GPtrArray *nodes, const Node *around)
{
    FOR_EACH (const Node, node, nodes) {
        Visit visit = {ledger, node};
        ledger->nodes[node->id] = node;
        ledger->loops[node->id] = around;
        node_visit_regions(node, note_touch, &visit);
        if (node->kind != NODE_LOOP)
            continue;
        for (int i = 0; i < node->loop->carry_count && node->loop->control.kind == LOOP_REPEAT; i++)
            ledger->accounts[node->loop->carries[i].next->id].carrier = node;
        if (node->loop->steps) {
            Region steps = region_whole(ledger->graph->arena, node->loop->steps);
            note_touch(&steps, true, &visit);
        }
        note_nodes(ledger, node->loop->body, node);
    }
}

static bool moves_with(const Region *region, const Node *loop)
{
    return region_moves_with(region, loop->loop->depth, loop->loop->depth);
}

/* Whether a write to a buffer is seen outside a loop around it. For a branch, see join_branches. */
static bool leaves(const Account *account, const Region *region, const Node *loop)
{
    if (loop == account->carrier)
        return false;
    if (loop->loop->control.kind == LOOP_REPEAT)
        return moves_with(region, loop);
    return region_moves_with(region, 0, loop->loop->depth) ||
           (account->carrier && account->carrier->loop->depth < loop->loop->depth);
}

/* A write leaves each loop that it moves with. The first loop in which it stands still owns the buffer. */
static void find_home(Ledger *ledger, Touch *write)
{
    const Buffer *buffer = write->region.buffer;
    Account *account = &ledger->accounts[buffer->id];
    while (ledger->loops[write->unit->id] && leaves(account, &write->region, ledger->loops[write->unit->id]))
        write->unit = ledger->loops[write->unit->id];
    const Node *home = ledger->loops[write->unit->id];
    bool escapes = home && buffer->role == BUFFER_OUTPUT;
    for (const Node *loop = home; loop && home != account->carrier; loop = ledger->loops[loop->id])
        escapes |= moves_with(&write->region, loop);
    if (!account->first_write) {
        account->first_write = write;
        account->home = home;
    }
    if (escapes || (home && home != account->home))
        REFUSE_TOUCH(
            ledger, write,
            "%s writes the same elements of '%s' at every step of the <repeat> on line %d, so the steps "
            "overlap\n"
            "hand the last value out with <carry final=\"...\">, or write a part for each step, as in %s[t]",
            ledger_label(ledger, write->node), buffer->name, home->where.line, buffer->name);
    else if (home != account->home)
        REFUSE_TOUCH(
            ledger, write,
            "%s and %s (line %d) overlap: the second writes '%s' at every step of a <repeat>\n" CYCLE_ADVICE,
            ledger_label(ledger, write->node), ledger_label(ledger, account->first_write->node),
            account->first_write->node->where.line, buffer->name);
}

static void lift_read(Ledger *ledger, Touch *read)
{
    Account *account = &ledger->accounts[read->region.buffer->id];
    account->read = true;
    while (ledger->loops[read->unit->id] && ledger->loops[read->unit->id] != account->home)
        read->unit = ledger->loops[read->unit->id];
    if (ledger->loops[read->unit->id] != account->home && !account->broken)
        REFUSE_TOUCH(ledger, read,
                     "'%s' is written at every step of the <repeat> on line %d, so it cannot be read outside "
                     "that\nhand the last value out with <carry final=\"...\">",
                     read->region.buffer->name, account->home->where.line);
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
static bool marches(const Touch *write, const Steps *steps)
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

static void add_pieces(Ledger *ledger, const Touch *write)
{
    const Region *region = &write->region;
    int rank = region->buffer->shape.rank;
    const Node *carrier = ledger->accounts[region->buffer->id].carrier;
    Piece piece = {write, touch_reach(ledger->arena, write)};
    bool open = false;
    for (int axis = 0; region->moves && axis < rank; axis++)
        open |= formula_is_open(region->moves[axis]);
    /* In a step of the carrier it may be elsewhere in its reach, or be skipped. */
    for (const Node *loop = ledger->loops[write->node->id]; carrier && loop && loop != carrier;
         loop = ledger->loops[loop->id])
        piece.loose |= loop->loop->control.formula || loop->loop->until;
    piece.loose |= carrier && region_moves_with(region, 0, carrier->loop->depth);
    if (!region->moves || open || piece.loose) {
        g_array_append_val(ledger->pieces, piece);
        return;
    }
    Steps steps = {0};
    for (int axis = 0; axis < rank; axis++)
        steps_add(&steps, region->moves[axis]);
    if (marches(write, &steps)) {
        g_array_append_val(ledger->pieces, piece);
        return;
    }
    if (steps_total(&steps) > MAX_ELEMENTS) {
        REFUSE_TOUCH(ledger, write,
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
    piece.at = (Lattice){ARENA_COPY(ledger->arena, Span, boxes->data, (size_t)boxes->len * (size_t)rank),
                         write->steps};
    for (guint i = 0; i < boxes->len; i++, piece.at.box += rank)
        g_array_append_val(ledger->pieces, piece);
}

static int compare_writes(const void *p, const void *q)
{
    const Touch *a = p, *b = q;
    return a->region.buffer != b->region.buffer ? a->region.buffer->id - b->region.buffer->id
                                                : a->node->id - b->node->id;
}

static void index_pieces(Ledger *ledger, const Buffer *buffer, Account *account)
{
    g_autofree const Span **boxes = g_new(const Span *, account->count);
    for (int i = 0; i < account->count; i++) {
        const Piece *piece = &g_array_index(ledger->pieces, Piece, account->first + i);
        boxes[i] = piece->at.box;
        account->uneven |= piece->at.steps || piece->loose;
    }
    account->index = box_index_new(ledger->arena, buffer->shape.rank, boxes, account->count);
}

static void open_accounts(Ledger *ledger)
{
    g_array_sort(ledger->writes, compare_writes);
    for (guint i = 0; i < ledger->writes->len; i++) {
        Touch *write = &g_array_index(ledger->writes, Touch, i);
        Account *account = &ledger->accounts[write->region.buffer->id];
        account->first = account->first_write ? account->first : (int)ledger->pieces->len;
        find_home(ledger, write);
        if (!account->broken)
            add_pieces(ledger, write);
        account->count = (int)ledger->pieces->len - account->first;
    }
    FOR_EACH (const Buffer, buffer, ledger->graph->buffers)
        if (ledger->accounts[buffer->id].count > 1)
            index_pieces(ledger, buffer, &ledger->accounts[buffer->id]);
    for (guint i = 0; i < ledger->reads->len; i++)
        lift_read(ledger, &g_array_index(ledger->reads, Touch, i));
}

int flow_check(Graph *graph, GHashTable *spoiled, bool incomplete, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) reads = g_array_new(FALSE, FALSE, sizeof(Touch));
    g_autoptr(GArray) writes = g_array_new(FALSE, FALSE, sizeof(Touch));
    g_autoptr(GArray) pieces = g_array_sized_new(FALSE, FALSE, sizeof(Piece), 1);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GHashTable) reported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Ledger ledger = {graph,
                     arena,
                     ARENA_NEW(arena, const Node *, graph->node_count),
                     ARENA_NEW(arena, const Node *, graph->node_count),
                     ARENA_NEW(arena, Account, graph->buffers->len),
                     reads,
                     writes,
                     pieces,
                     found,
                     reported,
                     0,
                     error};
    note_nodes(&ledger, graph->nodes, NULL);
    open_accounts(&ledger);
    check_overlaps(&ledger);
    check_updates(&ledger);
    if (!incomplete)
        check_gaps(&ledger, spoiled);
    order_nodes(&ledger);
    keep_unwritten(&ledger);
    return ledger.error_count;
}
