#include "batch/widen.h"

#include "io/array.h"

#include <string.h>

typedef struct {
    Arena *arena;
    bool *wide; /* by buffer id */
    int64_t count;
} Widening;

static int count_wide(const Widening *widening, const Access *accesses, int count)
{
    int wide = 0;
    for (int i = 0; i < count; i++)
        wide += widening->wide[accesses[i].region.buffer->id];
    return wide;
}

static bool is_wide(const Widening *widening, const Stage *stage)
{
    return count_wide(widening, stage->reads, stage->read_count) +
               count_wide(widening, stage->writes, stage->write_count) >
           0;
}

static bool has_room(const Access *accesses, int count)
{
    for (int i = 0; i < count; i++)
        if (MAX(accesses[i].region.rank, accesses[i].region.buffer->shape.rank) == MAX_RANK)
            return false;
    return true;
}

static bool mark(const Widening *widening, const Graph *graph, const bool *shared)
{
    FOR_EACH (const Buffer, input, graph->inputs)
        widening->wide[input->id] = !shared[input_at];
    FOR_EACH (const Buffer, output, graph->outputs)
        widening->wide[output->id] = true;
    FOR_EACH (const Node, node, graph->nodes) {
        if (node->kind != NODE_MAP)
            return false;
        for (int i = 0; is_wide(widening, node->stage) && i < node->stage->write_count; i++)
            widening->wide[node->stage->writes[i].region.buffer->id] = true;
    }
    /* A buffer with several writers may have turned wide after something read it. */
    FOR_EACH (const Node, node, graph->nodes) {
        const Stage *stage = node->stage;
        if (is_wide(widening, stage) &&
            (count_wide(widening, stage->writes, stage->write_count) < stage->write_count ||
             stage->domain.rank == MAX_RANK || !has_room(stage->reads, stage->read_count) ||
             !has_room(stage->writes, stage->write_count)))
            return false;
    }
    FOR_EACH (const Buffer, buffer, graph->buffers)
        if (widening->wide[buffer->id] && buffer->shape.rank == MAX_RANK)
            return false;
    return graph->assertions->len == 0;
}

static void *prepend(Arena *arena, const void *first, const void *rest, int count, size_t size)
{
    char *longer = arena_alloc(arena, (size_t)count + 1, size);
    if (count > 0)
        memcpy(longer + size, rest, (size_t)count * size);
    return memcpy(longer, first, size);
}

static void widen_access(const Widening *widening, Access *access)
{
    Arena *arena = widening->arena;
    Region *region = &access->region;
    int rank = region->buffer->shape.rank;
    access->at = ARENA_COPY(arena, Subscript, access->at, (size_t)rank);
    for (int axis = 0; axis < rank; axis++)
        access->at[axis].axis += access->at[axis].axis >= 0;
    if (!widening->wide[region->buffer->id])
        return;
    Span all = {0, widening->count};
    access->at =
        prepend(arena, &(Subscript){.axis = 0, .value = -1, .scale = 1}, access->at, rank, sizeof(Subscript));
    region->box = prepend(arena, &all, region->box, rank, sizeof all);
    region->reach = prepend(arena, &all, region->reach, rank, sizeof all);
    int8_t *axes = prepend(arena, &(int8_t){0}, region->axes, region->rank++, sizeof *axes);
    for (int axis = 1; axis < region->rank; axis++)
        axes[axis] = (int8_t)(axes[axis] + (axes[axis] >= 0));
    region->axes = axes;
}

static Access *widen_accesses(const Widening *widening, const Access *accesses, int count)
{
    Access *wide = ARENA_COPY(widening->arena, Access, accesses, (size_t)count);
    for (int i = 0; i < count; i++)
        widen_access(widening, &wide[i]);
    return wide;
}

static Stage *widen_map(const Widening *widening, const Stage *stage)
{
    Stage *wide = ARENA_COPY(widening->arena, Stage, stage, 1);
    wide->domain = shape_with_axis(&stage->domain, 0, widening->count);
    wide->reduced <<= 1;
    wide->code = ARENA_COPY(widening->arena, Instr, stage->code, (size_t)stage->code_count);
    for (int i = 0; i < stage->code_count; i++)
        wide->code[i].axis += wide->code[i].op == OP_INDEX;
    wide->reads = widen_accesses(widening, stage->reads, stage->read_count);
    wide->writes = widen_accesses(widening, stage->writes, stage->write_count);
    return wide;
}

bool graph_widen(Graph *graph, const bool *shared, int64_t count)
{
    g_autofree bool *wide = g_new0(bool, graph->buffers->len + 1);
    Widening widening = {graph->arena, wide, count};
    if (!mark(&widening, graph, shared))
        return false;
    FOR_EACH (Node, node, graph->nodes)
        if (is_wide(&widening, node->stage))
            node->stage = widen_map(&widening, node->stage);
    FOR_EACH (Buffer, buffer, graph->buffers)
        if (wide[buffer->id])
            buffer->shape = shape_with_axis(&buffer->shape, 0, count);
    return true;
}
