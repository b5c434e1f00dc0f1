#include "tiling/edit.h"

#include "ir/builder.h"
#include "ir/copies.h"

#include <string.h>

Buffer *buffer_like(Arena *arena, const Buffer *like, const Shape *shape)
{
    Buffer buffer = {.name = like->name, .where = like->where, .type = like->type, .shape = *shape};
    return ARENA_COPY(arena, Buffer, &buffer, 1);
}

Graph *graph_like(Arena *arena, const Graph *like)
{
    Graph *graph = ARENA_COPY(arena, Graph, like, 1);
    GPtrArray **lists[] = {&graph->buffers, &graph->inputs, &graph->outputs, &graph->nodes,
                           &graph->assertions};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = arena_list(arena);
    graph->arena = arena;
    return graph;
}

Shape shape_of_box(int rank, const Span *box)
{
    Shape shape = {rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = box[axis].hi - box[axis].lo;
    return shape;
}

void box_of_shape(const Shape *shape, Span *box)
{
    for (int axis = 0; axis < shape->rank; axis++)
        box[axis] = (Span){0, shape->dims[axis]};
}

void box_widen(int rank, Span *box, const Span *other)
{
    for (int axis = 0; axis < rank; axis++)
        box[axis] = span_union(box[axis], other[axis]);
}

bool region_extent(const Region *region, Span *box)
{
    for (int axis = 0; axis < region->buffer->shape.rank; axis++)
        box[axis] = region->moves && region->moves[axis] ? region->reach[axis] : region->box[axis];
    return box_count(region->buffer->shape.rank, box) > 0;
}

bool region_moves_freely(const Region *region)
{
    for (int axis = 0; region->moves && axis < region->buffer->shape.rank; axis++)
        if (formula_is_open(region->moves[axis]))
            return true;
    return false;
}

void region_rebase(Arena *arena, Region *region, const Buffer *buffer, const Span *held)
{
    int rank = buffer->shape.rank;
    Span *box = ARENA_NEW(arena, Span, rank), *reach = ARENA_NEW(arena, Span, rank);
    const Formula **moves = region->moves ? ARENA_COPY(arena, const Formula *, region->moves, rank) : NULL;
    for (int axis = 0; axis < rank; axis++) {
        int64_t origin = held[axis].lo;
        if (moves && moves[axis] && origin != 0) {
            Quantity terms[] = {{number_int(region->box[axis].lo), moves[axis]}, {number_int(origin)}}, start;
            quantity_apply(arena, function_of(DO_SUB), terms, (Where){0}, &start);
            moves[axis] = start.formula;
        }
        box[axis] = (Span){region->box[axis].lo - origin, region->box[axis].hi - origin};
        reach[axis] = (Span){region->reach[axis].lo - origin, region->reach[axis].hi - origin};
    }
    region->buffer = buffer;
    region->box = box;
    region->reach = reach;
    region->moves = moves;
    region->label = NULL;
}

static size_t attribute_count(const Builtin *builtin)
{
    size_t count = 0;
    while (builtin->type->attributes[count].name)
        count++;
    return count;
}

AttributeValue *builtin_value(const Builtin *node, const char *attribute)
{
    int place = 0;
    while (!g_str_equal(node->type->attributes[place].name, attribute))
        place++;
    return &node->values[place];
}

const char *builtin_choice(const Builtin *node, const char *attribute)
{
    const AttributeValue *value = builtin_value(node, attribute);
    return node->type->attributes[value - node->values].choices[value->choice];
}

Node *node_copy(Arena *arena, const Node *node)
{
    Node *copy = ARENA_COPY(arena, Node, node, 1);
    if (node->kind == NODE_MAP) {
        Stage *stage = copy->stage = ARENA_COPY(arena, Stage, node->stage, 1);
        stage->reads = ARENA_COPY(arena, Access, stage->reads, stage->read_count);
        stage->writes = ARENA_COPY(arena, Access, stage->writes, stage->write_count);
    } else if (node->kind == NODE_KERNEL) {
        Kernel *kernel = copy->kernel = ARENA_COPY(arena, Kernel, node->kernel, 1);
        kernel->args = ARENA_COPY(arena, Arg, kernel->args, kernel->arg_count);
        for (Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++)
            arg->values = ARENA_COPY(arena, ArgValue, arg->values, arg->value_count);
    } else if (node->kind == NODE_BUILTIN) {
        Builtin *builtin = copy->builtin = ARENA_COPY(arena, Builtin, node->builtin, 1);
        builtin->values = ARENA_COPY(arena, AttributeValue, builtin->values, attribute_count(builtin));
    } else {
        LoopNode *loop = copy->loop = ARENA_COPY(arena, LoopNode, node->loop, 1);
        loop->carries = ARENA_COPY(arena, Carry, loop->carries, loop->carry_count);
        loop->body = arena_list(arena);
        FOR_EACH (const Node, inner, node->loop->body)
            g_ptr_array_add(loop->body, node_copy(arena, inner));
    }
    return copy;
}

Node *node_of_stage(Arena *arena, const Node *owner, Stage *stage)
{
    Node *node = ARENA_COPY(arena, Node, owner, 1);
    node->kind = NODE_MAP;
    node->stage = stage;
    return node;
}

/* The position in the box of `from` of the element that has the same place in row-major order as a point. */
static void find_reshaped(Code *code, const Region *from, Term **positions)
{
    Term *place = term_size(code, 0);
    for (int axis = 0; axis < code->domain.rank; axis++)
        place = term_sum(code, term_axis(code, axis), code->domain.dims[axis], place);
    for (int axis = from->buffer->shape.rank - 1; axis >= 0; axis--) {
        Term *extent = term_size(code, from->box[axis].hi - from->box[axis].lo);
        positions[axis] = axis > 0 ? term_binary(code, OP_MOD, place, extent) : place;
        place = term_binary(code, OP_FLOOR_DIV, place, extent);
    }
}

Node *node_of_copy(Arena *arena, const Node *owner, const Region *from, const Region *to)
{
    Shape domain = box_shape(to);
    g_auto(Code) code;
    code_begin(&code, &domain);
    Term *positions[MAX_RANK];
    int match[MAX_RANK];
    if (boxes_match(from, to, match))
        for (int axis = 0; axis < from->buffer->shape.rank; axis++)
            positions[axis] = match[axis] < 0 ? term_size(&code, 0) : term_axis(&code, match[axis]);
    else
        find_reshaped(&code, from, positions);
    const Read *write = code_access(&code, to, NULL, NULL);
    for (int i = 0; i < type_part_count(to->buffer->type); i++) {
        Part part = type_part(to->buffer->type, i);
        code_store(&code, write, (int)part.offset, term_read(&code, from, positions, NULL, part), NULL);
    }
    Node *node = node_of_stage(arena, owner, code_build(&code, arena));
    node->implied = true;
    node->text = NULL;
    return node;
}

void node_visit_nested(const Node *node, RegionVisitor *visit, void *data)
{
    node_visit_regions(node, visit, data);
    if (node->kind == NODE_LOOP)
        FOR_EACH (const Node, inner, node->loop->body)
            node_visit_nested(inner, visit, data);
}

void loop_visit_buffers(const Node *node, BufferVisitor *visit, void *data)
{
    if (node->kind != NODE_LOOP)
        return;
    LoopNode *loop = node->loop;
    for (int i = 0; i < loop->carry_count; i++) {
        visit(&loop->carries[i].current, data);
        visit(&loop->carries[i].next, data);
    }
    if (loop->until)
        visit(&loop->until, data);
    if (loop->steps)
        visit(&loop->steps, data);
    FOR_EACH (const Node, inner, loop->body)
        loop_visit_buffers(inner, visit, data);
}

/* A formula that comes to a number stays a formula, which has no variables. */
static void visit_formula(Arena *arena, const Formula **formula, QuantityVisitor *visit, void *data)
{
    Quantity quantity = {.formula = *formula};
    if (!*formula)
        return;
    visit(&quantity, data);
    if (!quantity.formula && quantity.number.kind == NUMBER_FLOAT)
        quantity.number = number_int(quantity.number.f != 0);
    Extremes only = {quantity.number.i, quantity.number.i};
    *formula =
        quantity.formula ? quantity.formula : quantity_checked(arena, quantity, only, "", (Where){0}).formula;
}

void node_visit_quantities(Arena *arena, Node *node, QuantityVisitor *visit, void *data)
{
    if (node->kind == NODE_MAP) {
        Stage *stage = node->stage;
        stage->code = ARENA_COPY(arena, Instr, stage->code, stage->code_count);
        for (int i = 0; i < stage->code_count; i++)
            visit(&stage->code[i].value, data);
    } else if (node->kind == NODE_KERNEL) {
        Kernel *kernel = node->kernel;
        for (int i = 0; i < kernel->dims; i++) {
            visit(&kernel->global[i], data);
            visit(&kernel->offset[i], data);
            Quantity local = {number_int(kernel->local[i]), kernel->local_formulas[i]};
            visit(&local, data);
            kernel->local_formulas[i] = local.formula;
            kernel->local[i] = local.formula ? 1 : local.number.i;
        }
        for (Arg *arg = kernel->args; arg < kernel->args + kernel->arg_count; arg++)
            for (int i = 0; i < arg->value_count; i++)
                visit(&arg->values[i].quantity, data);
        Arg *implied = ARENA_COPY(arena, Arg, kernel->implied, kernel->implied_count);
        kernel->implied = implied;
        for (Arg *arg = implied; arg < implied + kernel->implied_count; arg++) {
            arg->values = ARENA_COPY(arena, ArgValue, arg->values, arg->value_count);
            for (int i = 0; i < arg->value_count; i++)
                visit(&arg->values[i].quantity, data);
        }
    } else if (node->kind == NODE_BUILTIN) {
        for (size_t i = attribute_count(node->builtin); i-- > 0;)
            visit(&node->builtin->values[i].quantity, data);
    } else {
        visit_formula(arena, &node->loop->control.formula, visit, data);
        FOR_EACH (Node, inner, node->loop->body)
            node_visit_quantities(arena, inner, visit, data);
    }
}

static void replace_buffer(const Buffer **buffer, void *replacements)
{
    const Buffer *replacement = g_hash_table_lookup(replacements, *buffer);
    *buffer = replacement ? replacement : *buffer;
}

static void replace_in_region(Region *region, G_GNUC_UNUSED bool writes, void *replacements)
{
    replace_buffer(&region->buffer, replacements);
}

void node_replace_buffers(Node *node, GHashTable *replacements)
{
    node_visit_nested(node, replace_in_region, replacements);
    loop_visit_buffers(node, replace_buffer, replacements);
}
