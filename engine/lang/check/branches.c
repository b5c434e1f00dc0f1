/* Both branches of an <if> write the same elements, and only one runs. This makes that a graph in which each
 * element has one writer again:
 *
 *     if:   o = a / top          if:   o' = a / top,   carry: next o', final t
 *     else: o = a + 1      ->    else: o" = a + 1,     carry: init t, next o", final o
 *
 * Writes that move with a loop outside are left as they are, since those may be skipped anyway. So are writes
 * to part of an outer loop's `next`, which keeps what is not written. */
#include "lang/check/edit.h"
#include "lang/check/flow.h"
#include "lang/check/lattice.h"

#include <string.h>

/* What one branch does with one buffer. */
typedef struct {
    GPtrArray *reads, *writes; /* Region; the writes are those that stand still */
    int counts[2];             /* of all its reads and writes */
    Span bounds[MAX_RANK];     /* around `writes` */
    int64_t volume;            /* of those */
    const Buffer *own;         /* that it writes instead */
} Side;

typedef struct {
    const Buffer *buffer;
    Side sides[2];
} Shared;

typedef struct {
    Graph *graph;
    Arena *scratch;
    GHashTable *counts; /* for each buffer, of its reads and writes in the graph */
    GHashTable *nexts;  /* the `current` of each `next` of the loops around the <if> at hand */
    GHashTable *excused;
    GError **error;
    int error_count;

    const Node *branches[2]; /* of the <if> at hand */
    GHashTable *by_buffer;
    GPtrArray *shared;
    int side;
    const Node *node; /* being visited */
} Join;

static int *counts_of(Join *join, const Buffer *buffer)
{
    int *counts = g_hash_table_lookup(join->counts, buffer);
    if (!counts)
        g_hash_table_insert(join->counts, (void *)buffer, counts = ARENA_NEW(join->scratch, int, 2));
    return counts;
}

static void count_region(Region *region, bool writes, void *data)
{
    counts_of(data, region->buffer)[writes]++;
}

static void visit_nodes(Join *join, const GPtrArray *nodes, RegionVisitor *visit)
{
    FOR_EACH (const Node, node, nodes) {
        node_visit_regions(join->node = node, visit, join);
        if (node->kind == NODE_LOOP)
            visit_nodes(join, node->loop->body, visit);
    }
}

static void note_region(Region *region, bool writes, void *data)
{
    Join *join = data;
    Shared *shared = g_hash_table_lookup(join->by_buffer, region->buffer);
    if (!shared) {
        shared = ARENA_COPY(join->scratch, Shared, &(Shared){region->buffer}, 1);
        for (int i = 0; i < 2; i++)
            shared->sides[i] = (Side){arena_list(join->scratch), arena_list(join->scratch)};
        g_hash_table_insert(join->by_buffer, (void *)region->buffer, shared);
        g_ptr_array_add(join->shared, shared);
    }
    Side *side = &shared->sides[join->side];
    int rank = region->buffer->shape.rank;
    side->counts[writes]++;
    if (box_count(rank, region->reach) == 0 ||
        (writes && region_moves_with(region, 0, join->branches[0]->loop->depth)))
        return;
    for (int axis = 0; writes && axis < rank; axis++) {
        Span span = region->reach[axis], was = side->writes->len ? side->bounds[axis] : span;
        side->bounds[axis] = (Span){MIN(was.lo, span.lo), MAX(was.hi, span.hi)};
    }
    if (writes)
        side->volume +=
            lattice_count(rank, (Lattice){region->reach, access_steps(join->scratch, join->node, region)});
    g_ptr_array_add(writes ? side->writes : side->reads, region);
}

static bool is_solid(const Side *side, int rank)
{
    return side->writes->len > 0 && side->volume >= box_count(rank, side->bounds);
}

/* Whether a branch writes all of a buffer each time that it runs. */
static bool writes_all(const Side *side, const Buffer *buffer)
{
    FOR_EACH (const Region, write, side->writes)
        if (write->moves)
            return false;
    return side->volume >= shape_count(&buffer->shape) && side->counts[true] == (int)side->writes->len;
}

static void add_copy(Join *join, int side, const Region *from, const Region *to)
{
    const Node *branch = join->branches[side], *first = branch->loop->body->pdata[0];
    const Group *group = first->group;
    while (group && group->parent != branch->group)
        group = group->parent;
    Node *copy = graph_new_copy(join->graph, branch, group, from, to);
    node_visit_regions(copy, count_region, join);
    g_ptr_array_add(branch->loop->body, copy);
}

static void redirect(Join *join, Region *region, bool writes, const Buffer *to)
{
    counts_of(join, region->buffer)[writes]--;
    region->buffer = to;
    counts_of(join, to)[writes]++;
}

/* Gives a branch its own buffer. What a read needs beyond the branch's own writes is copied in. */
static void make_own(Join *join, Shared *shared, int which)
{
    Arena *arena = join->graph->arena;
    const Buffer *buffer = shared->buffer;
    Side *side = &shared->sides[which];
    int rank = buffer->shape.rank;
    side->own = graph_add_temporary(join->graph, buffer->name, buffer, &buffer->shape).buffer;
    g_autoptr(GPtrArray) filled = g_ptr_array_new();
    FOR_EACH (Region, write, side->writes) {
        redirect(join, write, true, side->own);
        g_ptr_array_add(filled, (Span *)write->reach);
    }
    FOR_EACH (Region, read, side->reads) {
        bool meets = false;
        FOR_EACH (const Region, write, side->writes)
            meets = meets || box_intersect(rank, read->reach, write->reach, NULL);
        if (!meets)
            continue;
        redirect(join, read, false, side->own);
        g_autoptr(GArray) rest = boxes_new(rank, read->reach);
        FOR_EACH (const Span, box, filled)
            boxes_subtract(rest, rank, box);
        for (guint i = 0; i < rest->len; i++) {
            Region from = region_boxed(arena, buffer, boxes_at(rest, i)), to = from;
            to.buffer = side->own;
            add_copy(join, which, &from, &to);
            g_ptr_array_add(filled, (Span *)to.box);
        }
    }
}

/* Hands out a box that the branches write. If only one does, `otherwise` is its value when that is
 * skipped. */
static void add_carries(Join *join, const Shared *shared, const Span *box, Region otherwise)
{
    Graph *graph = join->graph;
    const Buffer *buffer = shared->buffer;
    Region out = region_boxed(graph->arena, buffer, box), between = otherwise;
    Shape shape = region_shape(&out);
    for (int which = 0; which < 2; which++) {
        if (!shared->sides[which].own)
            continue;
        LoopNode *loop = join->branches[which]->loop;
        Region part = region_boxed(graph->arena, shared->sides[which].own, box), next = part;
        if (!region_is_whole(&part)) {
            next = graph_add_temporary(graph, buffer->name, buffer, &shape);
            add_copy(join, which, &part, &next);
        }
        Buffer *current = (Buffer *)graph_add_temporary(graph, buffer->name, buffer, &shape).buffer;
        current->role = BUFFER_CARRY;
        Carry carry = {
            current, next.buffer, between,
            which || !shared->sides[1].own ? out : graph_add_temporary(graph, buffer->name, buffer, &shape)};
        between = carry.final;
        counts_of(join, between.buffer)[true]++;
        if (carry.init.buffer)
            counts_of(join, carry.init.buffer)[false]++;
        loop_add_carry(graph->arena, loop, &carry);
    }
}

static void join_buffer(Join *join, Shared *shared)
{
    const Buffer *buffer = shared->buffer;
    const Side *sides = shared->sides;
    const int *counts = counts_of(join, buffer);
    int rank = buffer->shape.rank;
    const Buffer *carried = g_hash_table_lookup(join->nexts, buffer);
    bool both = sides[0].writes->len > 0 && sides[1].writes->len > 0;
    bool written_outside = counts[true] > sides[0].counts[true] + sides[1].counts[true];
    bool used = carried || buffer->role == BUFFER_OUTPUT ||
                counts[false] > sides[0].counts[false] + sides[1].counts[false];
    const Side *only = &sides[sides[0].writes->len == 0], *other = &sides[only == sides];
    /* What nothing else touches belongs to its branch already, as the `next` of a loop there does. */
    bool private = !used && !written_outside && other->counts[false] + other->counts[true] == 0;
    if (only->writes->len == 0 || private ||
        (carried && rank > 0 && !(writes_all(&sides[0], buffer) && writes_all(&sides[1], buffer))))
        return;
    if (carried && !both) {
        make_own(join, shared, only != sides);
        add_carries(join, shared, only->bounds, region_whole(join->graph->arena, carried));
        return;
    }
    if (!both && !written_outside && (used || other->counts[false] > 0) &&
        g_hash_table_add(join->excused, (void *)buffer)) {
        fail_at(join->error, ERROR_GRAPH, join->branches[0]->where,
                "only one branch of this <if> writes '%s', but it is used outside that branch\n"
                "both must write it: give it a value in the <%s> too",
                buffer->name, only == sides ? "else" : "if");
        join->error_count++;
    }
    for (int which = 0; which < 2; which++)
        if (sides[which].writes->len > 0)
            make_own(join, shared, which);
    if (!both || !used)
        return;
    /* Where a branch's writes are no solid box, each is handed out by itself. */
    const Side *parted = !is_solid(&sides[0], rank)   ? &sides[0]
                         : !is_solid(&sides[1], rank) ? &sides[1]
                                                      : NULL;
    for (guint i = 0; i < (parted ? parted->writes->len : 1); i++) {
        Span box[MAX_RANK];
        if (box_intersect(rank, parted ? ((const Region *)parted->writes->pdata[i])->reach : sides[0].bounds,
                          sides[parted != &sides[1]].bounds, box))
            add_carries(join, shared, box, (Region){0});
    }
}

static void join_if(Join *join, const Node *node)
{
    if (g_hash_table_size(join->counts) == 0)
        visit_nodes(join, join->graph->nodes, count_region);
    join->branches[0] = node;
    join->branches[1] = node->loop->otherwise;
    g_hash_table_remove_all(join->by_buffer);
    g_ptr_array_set_size(join->shared, 0);
    for (join->side = 0; join->side < 2 && join->branches[join->side]; join->side++)
        visit_nodes(join, join->branches[join->side]->loop->body, note_region);
    FOR_EACH (Shared, shared, join->shared)
        join_buffer(join, shared);
}

/* Inner blocks come first. */
static void join_within(Join *join, const GPtrArray *nodes)
{
    FOR_EACH (const Node, node, nodes) {
        const LoopNode *loop = node->kind == NODE_LOOP ? node->loop : NULL;
        for (int i = 0; loop && i < loop->carry_count; i++)
            g_hash_table_insert(join->nexts, (void *)loop->carries[i].next, (void *)loop->carries[i].current);
        if (loop)
            join_within(join, loop->body);
        for (int i = 0; loop && i < loop->carry_count; i++)
            g_hash_table_remove(join->nexts, loop->carries[i].next);
    }
    FOR_EACH (const Node, node, nodes)
        if (node->kind == NODE_LOOP && node->loop->control.kind == LOOP_THEN)
            join_if(join, node);
}

int join_branches(Graph *graph, GHashTable *excused, GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    Join join = {graph,
                 scratch,
                 arena_table(scratch, NULL, NULL),
                 arena_table(scratch, NULL, NULL),
                 excused,
                 error,
                 .by_buffer = arena_table(scratch, NULL, NULL),
                 .shared = arena_list(scratch)};
    join_within(&join, graph->nodes);
    return join.error_count;
}
