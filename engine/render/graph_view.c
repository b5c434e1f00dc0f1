/* The picture of a graph. A buffer with one writer is an arrow from it to each reader. Any other has a box,
 * so that the arrows grow with the number of accesses and not with its square. */
#include "render/views.h"

#include "base/embedded.h"
#include "render/captions.h"
#include "render/writer_map.h"
#include "trace/words.h"

#include <string.h>

typedef struct {
    const Buffer *buffer;
    GArray *shares; /* WrittenPart: one for each write; NULL if there is none */
    const Node *writer;
    const Fault *fault;
    Box *own;      /* NULL if it is only arrows */
    Box *source;   /* where its arrows start */
    bool joined;   /* the branches of an <if> write it */
    int connected; /* writes that have their arrow */
} BufferState;

typedef struct {
    Arena *arena;
    const Graph *graph;
    Diagram *diagram;
    GHashTable *frames; /* Group → Frame */
    GPtrArray *nodes;   /* all of them, a loop after its body */
    BufferState *buffers;
    Box **boxes;      /* by node id */
    Box **starts;     /* by node id: the first box inside a loop, or NULL */
    const Node *node; /* being visited */
} Builder;

static Frame *frame_of(Builder *builder, const Group *group)
{
    Frame *frame = group ? g_hash_table_lookup(builder->frames, group) : NULL;
    if (frame || !group)
        return frame;
    const Frame *parent = frame_of(builder, group->parent);
    FrameKind kind = !strcmp(group->element, "for")   ? FRAME_FOR
                     : !strcmp(group->element, "use") ? FRAME_USE
                                                      : FRAME_LOOP;
    frame =
        diagram_add_frame(builder->diagram, kind, parent, caption_group(builder->arena, group), group->where);
    frame->open = kind == FRAME_FOR && group->assumed;
    g_hash_table_insert(builder->frames, (Group *)group, frame);
    return frame;
}

static Box *add_buffer_box(Builder *builder, const Buffer *buffer, Look look, const Frame *frame)
{
    BufferState *state = &builder->buffers[buffer->id];
    Box *box = diagram_add_box(builder->diagram, look, frame, buffer->name);
    box->family = diagram_family(builder->diagram, frame, arena_printf(builder->arena, "buffer %d", look),
                                 buffer->where);
    diagram_add_text(builder->diagram, box, caption_buffer(builder->arena, buffer));
    return state->own = state->source = box;
}

static void note_write(Region *region, bool writes, void *data)
{
    Builder *builder = data;
    BufferState *state = &builder->buffers[region->buffer->id];
    if (!writes)
        return;
    if (!state->shares)
        state->shares = arena_array(builder->arena, sizeof(WrittenPart));
    WrittenPart share = {region->reach, builder->node->name};
    g_array_append_val(state->shares, share);
    state->writer = builder->node;
}

/* Such a node only joins two names, as at the edge of a <use>, and is not drawn. */
static bool only_renames(const Builder *builder, const Node *node)
{
    if (!node->implied || node->text || node->kind != NODE_MAP || node->stage->read_count != 1 ||
        builder->graph->faults->len)
        return false;
    const Region *from = &node->stage->reads->region, *to = &node->stage->writes->region;
    return region_is_whole(from) && region_is_whole(to) && type_equal(from->buffer->type, to->buffer->type);
}

static void add_nodes(Builder *builder, const GPtrArray *nodes);

static void add_loop(Builder *builder, const Node *node)
{
    const LoopNode *loop = node->loop;
    const Group *group = loop->body->len ? ((const Node *)loop->body->pdata[0])->group : node->group;
    while (group && group != node->group && group->parent != node->group)
        group = group->parent;
    Frame *frame = frame_of(builder, group);
    if (group != node->group && loop->until)
        frame->label = arena_printf(builder->arena, "repeat up to %s", group->label);
    guint first = builder->diagram->boxes->len;
    for (int i = 0; i < loop->carry_count; i++)
        if (loop->control.kind == LOOP_REPEAT)
            builder->boxes[node->id] = add_buffer_box(builder, loop->carries[i].current, LOOK_CARRY, frame);
        else if (loop->control.kind == LOOP_ELSE)
            builder->buffers[loop->carries[i].final.buffer->id].joined = true;
    add_nodes(builder, loop->body);
    builder->starts[node->id] =
        first < builder->diagram->boxes->len ? builder->diagram->boxes->pdata[first] : NULL;
}

static void add_node(Builder *builder, const Node *node)
{
    Frame *frame = frame_of(builder, node->group);
    if (frame && frame->kind == FRAME_USE && !node->implied)
        frame->in_library = embedded_file(node->where.file->path) != NULL;
    Look look = node->implied                                             ? LOOK_HELPER
                : node->kind == NODE_MAP && !strcmp(node->element, "map") ? LOOK_MAP
                : node->kind == NODE_KERNEL                               ? LOOK_KERNEL
                                                                          : LOOK_BUILTIN;
    Box *box = builder->boxes[node->id] =
        diagram_add_box(builder->diagram, look, frame, caption_name(node->group, node->name));
    box->family =
        diagram_family(builder->diagram, frame, node->implied ? "implied" : node->element, node->where);
    diagram_add_text(builder->diagram, box, caption_node(builder->arena, node));
}

static void add_nodes(Builder *builder, const GPtrArray *nodes)
{
    FOR_EACH (Node, node, nodes) {
        if (node->kind == NODE_LOOP)
            add_loop(builder, node);
        else if (!only_renames(builder, node))
            add_node(builder, node);
        g_ptr_array_add(builder->nodes, node);
        builder->node = node;
        node_visit_regions(node, note_write, builder);
    }
}

static bool needs_writer_map(const BufferState *state)
{
    return state->fault || (state->shares && state->shares->len > 1);
}

/* Gives a box to a buffer that is no input or carry, if it needs one. */
static void place_buffer(Builder *builder, BufferState *state)
{
    const Buffer *buffer = state->buffer;
    if (buffer->role == BUFFER_CONST || (buffer->role == BUFFER_OUTPUT && !state->own)) {
        add_buffer_box(builder, buffer, buffer->role == BUFFER_CONST ? LOOK_CONST : LOOK_OUTPUT, NULL);
    } else if (!state->own && (needs_writer_map(state) || state->joined)) {
        const Frame *frame = state->writer ? frame_of(builder, state->writer->group) : NULL;
        while (frame && frame->kind == FRAME_FOR)
            frame = frame->parent;
        add_buffer_box(builder, buffer, LOOK_BUFFER, frame);
    }
    if (needs_writer_map(state)) {
        const GArray *shares =
            state->shares ? state->shares : arena_array(builder->arena, sizeof(WrittenPart));
        state->own->writer_map = writer_map_new(builder->arena, &buffer->shape, shares,
                                                state->fault ? state->fault->region.reach : NULL);
        state->own->fault = state->fault != NULL;
    }
}

static void connect_write(Builder *builder, Box *from, const Region *region)
{
    BufferState *state = &builder->buffers[region->buffer->id];
    if (!state->own)
        state->source = from;
    if (!state->own || !from)
        return;
    Arrow *arrow = diagram_add_arrow(builder->diagram, ARROW_DATA, from, state->own);
    arrow->label = region_is_whole(region) ? NULL : caption_region(builder->arena, region);
    arrow->colour = state->own->writer_map ? state->connected++ : PATCH_EMPTY;
}

/* The label leaves out what the box at the arrow's start says already. */
static Arrow *connect_read(Builder *builder, const Region *region, const Box *to)
{
    const BufferState *state = &builder->buffers[region->buffer->id];
    if (!state->source)
        return NULL;
    Arrow *arrow = diagram_add_arrow(builder->diagram, ARROW_DATA, state->source, to);
    const Group *group = builder->node->group;
    if (!region_is_whole(region) ||
        (!state->own && strcmp(state->source->title, caption_name(group, region->buffer->name)) != 0))
        arrow->label = caption_name(group, caption_region(builder->arena, region));
    if (!state->own)
        arrow->detail = caption_buffer(builder->arena, region->buffer);
    return arrow;
}

static void visit_write(Region *region, bool writes, void *data)
{
    Builder *builder = data;
    if (writes)
        connect_write(builder, builder->boxes[builder->node->id], region);
}

static void visit_read(Region *region, bool writes, void *data)
{
    Builder *builder = data;
    if (!writes)
        connect_read(builder, region, builder->boxes[builder->node->id]);
}

/* What a loop leaves behind comes from the nodes that made it in the last step. */
static void connect_loop_writes(Builder *builder, const LoopNode *loop)
{
    for (const Carry *carry = loop->carries; carry < loop->carries + loop->carry_count; carry++) {
        if (loop->control.kind == LOOP_ELSE) {
            int share = builder->buffers[carry->final.buffer->id].connected;
            connect_write(builder, builder->buffers[carry->init.buffer->id].source, &carry->final);
            builder->buffers[carry->final.buffer->id].connected = share;
        }
        if (carry->final.buffer)
            connect_write(builder, builder->buffers[carry->next->id].source, &carry->final);
    }
    const Buffer *counted = loop->until ? loop->until : loop->carry_count ? loop->carries[0].current : NULL;
    if (loop->steps && counted) {
        Region whole = region_whole(builder->arena, loop->steps);
        connect_write(builder, builder->buffers[counted->id].source, &whole);
    }
}

static void connect_loop_reads(Builder *builder, const LoopNode *loop)
{
    const Box *start = builder->starts[builder->node->id];
    Arrow *control =
        loop->control.given.buffer && start ? connect_read(builder, &loop->control.given, start) : NULL;
    if (control)
        control->label = loop->control.kind == LOOP_AT       ? "start"
                         : loop->control.kind == LOOP_REPEAT ? "count"
                                                             : builder->node->element;
    for (const Carry *carry = loop->carries; carry < loop->carries + loop->carry_count; carry++) {
        const Box *current = builder->buffers[carry->current->id].own;
        if (!current)
            continue;
        Region next = region_whole(builder->arena, carry->next);
        connect_read(builder, &carry->init, current);
        Arrow *back = connect_read(builder, &next, current);
        if (back)
            *back = (Arrow){back->from, current, ARROW_BACK, "next step", .colour = PATCH_EMPTY};
    }
}

static void connect(Builder *builder)
{
    FOR_EACH (const Node, node, builder->nodes) {
        builder->node = node;
        if (node->kind == NODE_LOOP)
            connect_loop_writes(builder, node->loop);
        else if (builder->boxes[node->id])
            node_visit_regions(node, visit_write, builder);
        else
            connect_write(builder, builder->buffers[node->stage->reads->region.buffer->id].source,
                          &node->stage->writes->region);
    }
    FOR_EACH (const Node, node, builder->nodes) {
        builder->node = node;
        if (node->kind == NODE_LOOP)
            connect_loop_reads(builder, node->loop);
        else if (builder->boxes[node->id])
            node_visit_regions(node, visit_read, builder);
    }
}

/* A cycle may pass through the box of a shared buffer. */
static void mark_buffers_on_cycles(Builder *builder)
{
    bool *entered = ARENA_NEW(builder->arena, bool, builder->diagram->boxes->len);
    FOR_EACH (const Arrow, arrow, builder->diagram->arrows)
        entered[arrow->to->id] |= arrow->from->fault;
    FOR_EACH (const Arrow, arrow, builder->diagram->arrows)
        if (arrow->from->look < LOOK_MAP && entered[arrow->from->id] && arrow->to->fault)
            ((Box *)builder->diagram->boxes->pdata[arrow->from->id])->fault = true;
}

static void mark_faults(Builder *builder)
{
    FOR_EACH (const Fault, fault, builder->graph->faults) {
        FOR_EACH (const Node, node, fault->nodes)
            if (builder->boxes[node->id])
                builder->boxes[node->id]->fault = true;
        g_ptr_array_add(
            builder->diagram->faults,
            arena_printf(builder->arena, "%.*s", (int)strcspn(fault->message, "\n"), fault->message));
    }
    mark_buffers_on_cycles(builder);
}

static void add_boxes(Builder *builder)
{
    const Graph *graph = builder->graph;
    FOR_EACH (const Buffer, buffer, graph->buffers)
        builder->buffers[buffer->id].buffer = buffer;
    FOR_EACH (const Fault, fault, graph->faults)
        if (fault->region.buffer && !builder->buffers[fault->region.buffer->id].fault)
            builder->buffers[fault->region.buffer->id].fault = fault;
    FOR_EACH (const Buffer, input, graph->inputs)
        add_buffer_box(builder, input, LOOK_INPUT, NULL);
    add_nodes(builder, graph->nodes);
    FOR_EACH (const Assertion, assertion, graph->assertions) {
        Box *box = add_buffer_box(builder, assertion->passed, LOOK_OUTPUT, NULL);
        box->title = "assert";
        g_ptr_array_set_size(box->lines, 0);
        diagram_add_text(builder->diagram, box, assertion->message);
    }
    for (guint id = 0; id < graph->buffers->len; id++)
        place_buffer(builder, &builder->buffers[id]);
}

GraphView graph_view(Arena *arena, const Graph *graph)
{
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    Builder builder = {.arena = arena,
                       .graph = graph,
                       .diagram = diagram_new(arena),
                       .frames = frames,
                       .nodes = arena_list(arena),
                       .buffers = ARENA_NEW(arena, BufferState, graph->buffers->len),
                       .starts = ARENA_NEW(arena, Box *, graph->node_count),
                       .boxes = ARENA_NEW(arena, Box *, graph->node_count)};
    builder.diagram->title = graph->name;
    builder.diagram->unit = "node";
    builder.diagram->caption = caption_assumptions(arena, graph);
    add_boxes(&builder);
    connect(&builder);
    mark_faults(&builder);

    int *into = ARENA_NEW(arena, int, builder.diagram->boxes->len);
    GraphView view = {diagram_fold(builder.diagram, into), ARENA_NEW(arena, int, graph->node_count),
                      ARENA_NEW(arena, int, graph->buffers->len)};
    for (int id = 0; id < graph->node_count; id++)
        view.box_of_node[id] =
            builder.boxes[id] && builder.boxes[id]->look != LOOK_CARRY ? into[builder.boxes[id]->id] : -1;
    for (guint id = 0; id < graph->buffers->len; id++)
        view.box_of_buffer[id] = builder.buffers[id].own ? into[builder.buffers[id].own->id] : -1;
    return view;
}
