/* Lets a step of a loop read back what it wrote to a region that moves: see forward_steps. */
#include "ir/box_index.h"
#include "ir/formula.h"
#include "lang/check/edit.h"
#include "lang/check/flow.h"
#include "lang/check/lattice.h"

typedef struct {
    Node *node;
    Region *region;
    Region was;          /* before it was forwarded */
    const Buffer *inner; /* NULL until then */
} Write;

/* The writes of one body that move through one buffer in one way. */
typedef struct {
    GPtrArray *writes;
    BoxIndex *index;
} Track;

typedef struct Level Level;
struct Level {
    const Level *outer;
    Graph *graph;
    Arena *scratch;
    GPtrArray *body;
    GHashTable *tracks;
    Node *node; /* being visited */
};

static char *track_key(const Region *region)
{
    GString *key = g_string_new(NULL);
    g_string_printf(key, "%d", region->buffer->id);
    for (int axis = 0; axis < region->buffer->shape.rank; axis++)
        g_string_append_printf(key, ";%s", region->moves[axis] ? formula_text(region->moves[axis]) : "");
    return g_string_free(key, FALSE);
}

static bool can_forward(const Node *node, const Region *region)
{
    for (int i = 0; node->kind == NODE_KERNEL && i < node->kernel->arg_count; i++)
        if (node->kernel->args[i].whole &&
            (region == &node->kernel->args[i].in || region == &node->kernel->args[i].out))
            return false;
    return region->moves && region->buffer->role != BUFFER_INPUT;
}

static void note_write(Region *region, bool writes, void *data)
{
    Level *level = data;
    if (!writes || !can_forward(level->node, region) || access_steps(level->scratch, level->node, region))
        return;
    g_autofree char *key = track_key(region);
    Track *track = g_hash_table_lookup(level->tracks, key);
    if (!track) {
        track = ARENA_COPY(level->scratch, Track, &(Track){arena_list(level->scratch)}, 1);
        g_hash_table_insert(level->tracks, g_steal_pointer(&key), track);
    }
    Write write = {level->node, region, *region};
    g_ptr_array_add(track->writes, ARENA_COPY(level->scratch, Write, &write, 1));
}

static Write *find_write(const Level *level, Track *track, const Region *read)
{
    int rank = read->buffer->shape.rank;
    if (!track->index) {
        const Span **boxes = ARENA_NEW(level->scratch, const Span *, track->writes->len);
        FOR_EACH (const Write, write, track->writes)
            boxes[write_at] = write->was.box;
        track->index = box_index_new(level->scratch, rank, boxes, (int)track->writes->len);
    }
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(int));
    box_index_find(track->index, read->box, 1, found);
    Write *write = found->len ? track->writes->pdata[g_array_index(found, int, 0)] : NULL;
    for (int axis = 0; write && axis < rank; axis++)
        if (!formula_equal(read->moves[axis], write->was.moves[axis]) ||
            !box_contains(1, &write->was.box[axis], &read->box[axis]))
            return NULL;
    return write;
}

/* The same elements in the write's own buffer. */
static Region inner_region(Arena *arena, const Write *write, const Region *region)
{
    int rank = region->buffer->shape.rank;
    Span *box = ARENA_NEW(arena, Span, rank);
    for (int axis = 0; axis < rank; axis++)
        box[axis] = (Span){region->box[axis].lo - write->was.box[axis].lo,
                           region->box[axis].hi - write->was.box[axis].lo};
    return (Region){write->inner, box, NULL, box, region->rank, region->axes};
}

static void divert(const Level *level, Write *write)
{
    Graph *graph = level->graph;
    Shape shape = {write->was.buffer->shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = write->was.box[axis].hi - write->was.box[axis].lo;
    const char *name = arena_adopt(graph->arena, region_text(&write->was), g_free);
    write->inner = graph_add_temporary(graph, name, write->was.buffer, &shape).buffer;
    *write->region = inner_region(graph->arena, write, &write->was);
    g_ptr_array_add(level->body,
                    graph_new_copy(graph, write->node, write->node->group, write->region, &write->was));
}

static void forward_read(Region *region, bool writes, void *data)
{
    const Level *level = data;
    g_autofree char *key = !writes && can_forward(level->node, region) ? track_key(region) : NULL;
    for (; key && level; level = level->outer) {
        Track *track = g_hash_table_lookup(level->tracks, key);
        Write *write = track ? find_write(level, track, region) : NULL;
        if (!write)
            continue;
        if (!write->inner)
            divert(level, write);
        *region = inner_region(level->graph->arena, write, region);
        return;
    }
}

static void forward_body(Graph *graph, Arena *scratch, const Level *outer, GPtrArray *body)
{
    g_autoptr(GHashTable) tracks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Level level = {outer, graph, scratch, body, tracks};
    for (guint i = 0; outer && i < body->len; i++)
        node_visit_regions(level.node = body->pdata[i], note_write, &level);
    for (guint i = 0; i < body->len; i++) {
        level.node = body->pdata[i];
        if (outer)
            node_visit_regions(level.node, forward_read, &level);
        if (level.node->kind == NODE_LOOP)
            forward_body(graph, scratch, &level, level.node->loop->body);
    }
}

void forward_steps(Graph *graph)
{
    g_autoptr(Arena) scratch = arena_new();
    forward_body(graph, scratch, NULL, graph->nodes);
}
