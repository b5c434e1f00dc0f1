#include "lang/check/edit.h"

#include "ir/formula.h"
#include "lang/expr/recipe.h"

Region graph_add_temporary(Graph *graph, const char *name, const Buffer *like, const Shape *shape)
{
    Buffer *buffer = ARENA_NEW(graph->arena, Buffer, 1);
    *buffer = (Buffer){(int)graph->buffers->len, name, like->where, BUFFER_TEMPORARY, like->type, *shape};
    buffer->shape_label = shape_equal(shape, &like->shape) ? like->shape_label : NULL;
    g_ptr_array_add(graph->buffers, buffer);
    return region_whole(graph->arena, buffer);
}

Node *graph_new_copy(Graph *graph, const Node *owner, const Group *group, const Region *from,
                     const Region *to)
{
    Ingredient names[] = {{"a", *from}, {NULL}};
    Node copy = {graph->node_count++,
                 NODE_MAP,
                 arena_adopt(graph->arena, region_text(to), g_free),
                 "map",
                 owner->where,
                 group,
                 .implied = true,
                 .stage = recipe_compile(graph->arena, &(Recipe){"a", names, *to}, NULL)};
    return ARENA_COPY(graph->arena, Node, &copy, 1);
}

bool region_moves_with(const Region *region, int first, int last)
{
    for (int axis = 0; region->moves && axis < region->buffer->shape.rank; axis++)
        if (formula_uses_any(region->moves[axis], first, last))
            return true;
    return false;
}

void loop_add_carry(Arena *arena, LoopNode *loop, const Carry *carry)
{
    /* The room doubles whenever the count is a power of two. */
    int count = loop->carry_count++;
    if ((count & (count - 1)) == 0) {
        Carry *carries = ARENA_NEW(arena, Carry, MAX(2 * count, 1));
        for (int i = 0; i < count; i++)
            carries[i] = loop->carries[i];
        loop->carries = carries;
    }
    loop->carries[count] = *carry;
}
