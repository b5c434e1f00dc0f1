#include "tiling/tile_graph.h"

#include "ir/pipeline.h"
#include "tiling/edit.h"

#include <string.h>

typedef struct {
    Tile *tile;
    TileGraph made;
    GHashTable *held; /* from the Piece of each window to the Buffer that holds it */
    GString *key;
} Assembly;

#define KEY(assembly, value) g_string_append_len((assembly)->key, (const char *)&(value), sizeof(value))

static void key_numbers(Assembly *assembly, const void *numbers, size_t bytes)
{
    g_string_append_len(assembly->key, numbers, (gssize)bytes);
}

static Buffer *add_buffer(Assembly *assembly, const Buffer *like, const Shape *shape)
{
    Graph *graph = assembly->made.graph;
    Buffer *buffer = buffer_like(graph->arena, like, shape);
    buffer->id = (int)graph->buffers->len;
    g_ptr_array_add(graph->buffers, buffer);
    key_numbers(assembly, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
    g_string_append(assembly->key, type_name(like->type));
    return buffer;
}

static void add_port(Assembly *assembly, Buffer *buffer, bool is_output, const Sink *place, int state)
{
    Graph *graph = assembly->made.graph;
    buffer->role = is_output ? BUFFER_OUTPUT : BUFFER_INPUT;
    g_ptr_array_add(is_output ? graph->outputs : graph->inputs, buffer);
    TilePort port = {buffer, is_output, *place, state};
    g_array_append_val(assembly->made.ports, port);
    KEY(assembly, buffer->id);
    KEY(assembly, is_output);
}

static void add_windows(Assembly *assembly, const Windows *windows)
{
    const Buffer *whole = windows->buffer;
    for (guint i = 0; i < windows->boxes->len; i++) {
        Piece *piece = &g_array_index(windows->boxes, Piece, i);
        Shape shape = shape_of_box(whole->shape.rank, piece->box);
        Buffer *buffer = add_buffer(assembly, whole, &shape);
        g_hash_table_insert(assembly->held, piece, buffer);
        if (windows->origin == ORIGIN_STORED) {
            add_port(assembly, buffer, false, &(Sink){*piece}, -1);
        } else if (whole->role == BUFFER_CONST || whole->role == BUFFER_CARRY) {
            buffer->role = whole->role;
            buffer->data = whole->data;
            KEY(assembly, buffer->data);
        }
    }
}

/* The window that holds a box; NULL stands for all of the buffer. */
static Piece *find_window(const Assembly *assembly, const Buffer *buffer, const Span *box)
{
    Piece *piece = (Piece *)tile_windows(assembly->tile, buffer)->boxes->data;
    const Piece *last = piece + tile_windows(assembly->tile, buffer)->boxes->len - 1;
    /* The widest is the one for a kernel that sees all of the buffer. */
    Piece *found = NULL;
    for (; piece <= last; piece++)
        if ((!box || box_contains(buffer->shape.rank, piece->box, box)) &&
            (!found || box_contains(buffer->shape.rank, piece->box, found->box)))
            found = piece;
    return found;
}

static Buffer *held_whole(const Assembly *assembly, const Buffer *buffer)
{
    return g_hash_table_lookup(assembly->held, find_window(assembly, buffer, NULL));
}

static void move_region(Region *region, G_GNUC_UNUSED bool writes, void *data)
{
    Assembly *assembly = data;
    Arena *arena = assembly->tile->arena;
    int rank = region->buffer->shape.rank;
    Span box[MAX_RANK];
    if (region_extent(region, box)) {
        Piece *window = find_window(assembly, region->buffer, box);
        region_rebase(arena, region, g_hash_table_lookup(assembly->held, window), window->box);
    } else {
        Shape shape = shape_of_box(rank, box);
        region_rebase(arena, region, add_buffer(assembly, region->buffer, &shape), box);
    }
    KEY(assembly, region->buffer->id);
    key_numbers(assembly, region->box, (size_t)rank * sizeof(Span));
    key_numbers(assembly, region->reach, (size_t)rank * sizeof(Span));
}

static void move_buffer(const Buffer **buffer, void *assembly)
{
    *buffer = held_whole(assembly, *buffer);
}

static void key_stage(Assembly *assembly, const Stage *stage)
{
    key_numbers(assembly, stage->domain.dims, (size_t)stage->domain.rank * sizeof(int64_t));
    KEY(assembly, stage->reduced);
    for (const Instr *instr = stage->code; instr < stage->code + stage->code_count; instr++) {
        const int64_t numbers[] = {instr->op,      instr->type,    instr->args[0],
                                   instr->args[1], instr->args[2], instr->axis,
                                   instr->read,    instr->offset,  instr->value.number.i};
        KEY(assembly, numbers);
        g_string_append(assembly->key, instr->name ? instr->name : "");
    }
    for (int i = 0; i < stage->read_count + stage->write_count; i++) {
        const Access *access =
            i < stage->read_count ? &stage->reads[i] : &stage->writes[i - stage->read_count];
        for (const Subscript *at = access->at; at < access->at + access->region.buffer->shape.rank; at++) {
            const int64_t numbers[] = {at->axis, at->value, at->scale, at->offset, at->border};
            KEY(assembly, numbers);
        }
    }
    key_numbers(assembly, stage->stores, (size_t)stage->store_count * sizeof(Store));
}

static void number_node(Graph *graph, Node *node)
{
    node->id = graph->node_count++;
    if (node->kind == NODE_LOOP)
        FOR_EACH (Node, inner, node->loop->body)
            number_node(graph, inner);
}

static void add_node(Assembly *assembly, Node *node)
{
    number_node(assembly->made.graph, node);
    g_ptr_array_add(assembly->made.graph->nodes, node);
    if (node->kind == NODE_MAP)
        key_stage(assembly, node->stage);
}

static void note_writer(Region *region, bool writes, void *writers)
{
    if (writes && !region_reaches_nothing(region))
        g_hash_table_add(writers, (void *)region->buffer);
}

static void note_steps(const Buffer **buffer, void *writers)
{
    g_hash_table_add(writers, (void *)*buffer);
}

/* A buffer that is written in parts may have gaps, and a tile may lie in one. */
static void add_sink(Assembly *assembly, const Sink *sink, GHashTable *written)
{
    Arena *arena = assembly->tile->arena;
    const Buffer *whole = sink->piece.buffer;
    Piece *window = find_window(assembly, whole, sink->piece.box);
    Buffer *buffer = g_hash_table_lookup(assembly->held, window);
    if (!g_hash_table_contains(written, buffer))
        return;
    if (buffer->role == BUFFER_OUTPUT || !box_equal(whole->shape.rank, window->box, sink->piece.box)) {
        Region from = region_boxed(arena, whole, sink->piece.box);
        move_region(&from, false, assembly);
        Shape shape = box_shape(&from);
        Region to = region_whole(arena, buffer = add_buffer(assembly, whole, &shape));
        add_node(assembly, node_of_copy(arena, flow_last_writer(assembly->tile->pass->all->flow, whole)->node,
                                        &from, &to));
    }
    add_port(assembly, buffer, true, sink, -1);
}

TileGraph tile_graph_new(Tile *tile)
{
    Arena *arena = tile->arena;
    Graph *graph = graph_like(arena, tile->pass->all->flow->limits->graph);
    graph->node_count = 0;
    Assembly assembly = {
        tile, {graph, arena_array(arena, sizeof(TilePort))}, arena_table(arena, NULL, NULL), tile->parts.key};

    FOR_EACH (const Windows, windows, tile->windows)
        add_windows(&assembly, windows);
    GHashTable *written = arena_table(arena, NULL, NULL);
    for (guint i = tile->parts.nodes->len; i-- > 0;) {
        Node *node = tile->parts.nodes->pdata[i];
        node_visit_nested(node, move_region, &assembly);
        loop_visit_buffers(node, move_buffer, &assembly);
        node_visit_nested(node, note_writer, written);
        loop_visit_buffers(node, note_steps, written);
        add_node(&assembly, node);
    }
    for (guint i = 0; i < tile->sinks->len; i++)
        add_sink(&assembly, &g_array_index(tile->sinks, Sink, i), written);
    for (int i = 0; i < (int)tile->parts.states->len; i++) {
        const State *state = &g_array_index(tile->parts.states, State, i);
        if (state->in)
            add_port(&assembly, held_whole(&assembly, state->in), false, &(Sink){0}, i);
        if (state->out)
            add_port(&assembly, held_whole(&assembly, state->out), true, &(Sink){0}, i);
    }
    assembly.made.key =
        arena_adopt(arena, g_bytes_new(assembly.key->str, assembly.key->len), (GDestroyNotify)g_bytes_unref);
    return assembly.made;
}
