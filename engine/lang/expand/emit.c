/* Adding buffers and nodes to the graph that is being expanded. */
#include "lang/expand/expansion.h"

Buffer *add_buffer(Expansion *expansion, const char *name, Where where, Type type, const Shape *shape)
{
    Graph *graph = expansion->graph;
    Buffer *buffer = ARENA_NEW(graph->arena, Buffer, 1);
    *buffer = (Buffer){(int)graph->buffers->len, name, where, BUFFER_TEMPORARY, type, *shape};
    g_ptr_array_add(graph->buffers, buffer);
    return buffer;
}

Region add_temporary(Expansion *expansion, const ElementTask *task, const char *name, Type type,
                     const Shape *shape)
{
    Arena *arena = expansion->graph->arena;
    return region_whole(arena,
                        add_buffer(expansion, arena_printf(arena, "%s%s", task->block->frame->prefix, name),
                                   task->element->where, type, shape));
}

const Group *add_group(Expansion *expansion, const ElementTask *task, const char *label)
{
    Group group = {task->block->group, task->element->tag, label, task->element->where,
                   expansion->context.assumed};
    return ARENA_COPY(expansion->graph->arena, Group, &group, 1);
}

static Node *place(Expansion *expansion, ElementTask *task, const LoopScope *nest, NodeKind kind,
                   const Region *written)
{
    Arena *arena = expansion->graph->arena;
    PendingNode *pending = ARENA_NEW(arena, PendingNode, 1);
    const char *name = !written                   ? task->element->tag
                       : region_is_whole(written) ? written->buffer->name
                       : written->label           ? written->label
                                                  : arena_adopt(arena, region_text(written), g_free);
    *pending =
        (PendingNode){{.kind = kind, name, task->element->tag, task->element->where, task->block->group},
                      nest,
                      task->nodes};
    task->nodes = pending;
    return &pending->node;
}

Node *add_node(Expansion *expansion, ElementTask *task, NodeKind kind, const Region *written)
{
    const Expr *word = element_get(task->element, "name");
    const char *name = word ? evaluate_word(&expansion->context, word) : NULL;
    if (word && !name)
        return NULL;
    Node *node = place(expansion, task, task->block->nest, kind, name ? NULL : written);
    if (name)
        node->name = arena_printf(expansion->graph->arena, "%s", name);
    return node;
}

void add_implied_map(Expansion *expansion, ElementTask *task, const LoopScope *nest, Stage *stage)
{
    Node *node = place(expansion, task, nest, NODE_MAP, &stage->writes->region);
    const Element *wire = task->name ? task_wire(task) : NULL;
    const Expr *word = task->element->kind == ELEMENT_BUILTIN ? element_get(task->element, "name") : NULL;
    /* An error about what it writes should name the node that the user knows. */
    const char *owner = wire   ? task->block->frame->label
                        : word ? evaluate_word(&expansion->context, word)
                               : NULL;
    if (owner)
        node->name = arena_printf(expansion->graph->arena, "%s: %s", owner, node->name);
    node->where = wire ? wire->where : node->where;
    node->element = "map";
    node->implied = true;
    node->stage = stage;
}

bool add_recipe_map(Expansion *expansion, ElementTask *task, const LoopScope *nest, Recipe *recipe)
{
    const Element *wire = task->name ? task_wire(task) : NULL;
    recipe->where = wire ? wire->where : task->element->where;
    Stage *stage = recipe_compile(expansion->graph->arena, recipe, expansion->context.error);
    if (stage)
        add_implied_map(expansion, task, nest, stage);
    return stage != NULL;
}

bool add_short_map(Expansion *expansion, ElementTask *task, const LoopScope *nest, const char *text,
                   const Region *a, const Region *b, const Region *out)
{
    Ingredient names[] = {{"a", *a}, {b ? "b" : NULL, b ? *b : *a}, {NULL}};
    return add_recipe_map(expansion, task, nest, &(Recipe){text, names, *out});
}

bool add_test(Expansion *expansion, ElementTask *task, const Expr *test, const char *name, Scalar type,
              Region *result)
{
    g_auto(Body) body = {&expansion->context};
    if (!body_compile(&body, test) || !body_test(&body, test->where))
        return false;
    *result = add_temporary(expansion, task, name, type_of(type), &(Shape){0});
    Stage *stage = body_store(&body, result, test->where);
    if (!stage)
        return false;
    add_implied_map(expansion, task, expansion->nest, stage);
    task->nodes->node.text =
        element_text(task->element, task->element->kind == ELEMENT_REPEAT ? "until" : "test");
    return true;
}

bool add_integer_to(Expansion *expansion, ElementTask *task, const Expr *expr, const char *what,
                    const Region *out, int64_t *most)
{
    g_auto(Body) body = {&expansion->context};
    if (!body_compile(&body, expr) || !body_integer(&body, what, expr->where))
        return false;
    if (most)
        *most = (int64_t)MIN(body.result.parts[0]->most, INT64_MAX);
    Stage *stage = body_store(&body, out, expr->where);
    if (stage)
        add_implied_map(expansion, task, expansion->nest, stage);
    return stage != NULL;
}

bool add_integer(Expansion *expansion, ElementTask *task, const Expr *expr, const char *what, Region *result)
{
    *result = add_temporary(expansion, task, what, type_of(SCALAR_LONG), &(Shape){0});
    return add_integer_to(expansion, task, expr, what, result, NULL);
}

LoopScope *node_open_loop(Expansion *expansion, Node *node, LoopScope *outer, const LoopNode *loop)
{
    Arena *arena = expansion->graph->arena;
    node->loop = ARENA_COPY(arena, LoopNode, loop, 1);
    node->loop->body = arena_list(arena);
    LoopScope nest = {outer, node->loop};
    return ARENA_COPY(expansion->context.scratch, LoopScope, &nest, 1);
}

LoopScope *add_implied_block(Expansion *expansion, ElementTask *task, LoopScope *nest, const LoopNode *loop)
{
    Node *node = place(expansion, task, nest, NODE_LOOP, NULL);
    node->name = arena_printf(expansion->graph->arena, "%s", task_name(expansion, task));
    node->implied = true;
    return node_open_loop(expansion, node, nest, loop);
}

void add_once(Expansion *expansion, GPtrArray *list, const void *item)
{
    if (g_hash_table_add(expansion->memos, (void *)item))
        g_ptr_array_add(list, (void *)item);
}
