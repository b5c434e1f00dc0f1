/* <repeat> and <carry>. */
#include "lang/expand/expansion.h"

#include <inttypes.h>

static const Shape SCALAR = {0};

static bool build_until(Expansion *expansion, ElementTask *task)
{
    const Expr *until = element_get(task->element, "until");
    LoopScope *nest = task->blocks->nest;
    Region test;
    expansion->context.scope = &task->blocks->scope;
    expansion->nest = nest;
    if (until && !add_test(expansion, task, until, "until", SCALAR_UCHAR, &test))
        return false;
    if (until) {
        task->nodes->node.group = task->blocks->group;
        nest->loop->until = test.buffer;
    }
    return true;
}

static bool build_steps(Expansion *expansion, ElementTask *task)
{
    const Expr *steps = element_get(task->element, "steps");
    Result taken = {type_of(SCALAR_LONG), true};
    Region out;
    if (!target_region(expansion, steps, &taken, &out))
        return false;
    if (region_count(&out) != 1)
        return REFUSE(&expansion->context, steps->where,
                      "steps receives one number, but '%s' has the shape %s",
                      element_text(task->element, "steps"),
                      context_shape_text(&expansion->context, region_shape(&out)));
    bool direct =
        !task->block->nest && out.buffer->shape.rank == 0 && type_equal(out.buffer->type, taken.type);
    Region written = direct ? out : add_temporary(expansion, task, "steps", taken.type, &SCALAR);
    task->blocks->nest->loop->steps = written.buffer;
    return (direct || add_short_map(expansion, task, task->block->nest, "a", &written, NULL, &out)) &&
           task_then(task, build_until, ROUND_BUILD);
}

static bool introduce_steps(Expansion *expansion, ElementTask *task)
{
    const Expr *steps = element_get(task->element, "steps");
    return (!steps || target_introduce(expansion, task, task->block, steps, NULL)) &&
           task_then(task, steps ? build_steps : build_until, ROUND_BUILD);
}

/* Sets the most steps that the loop can take, and its control if it may take fewer. */
static bool count_steps(Expansion *expansion, ElementTask *task, LoopNode *loop)
{
    Context *context = &expansion->context;
    const Expr *expr = element_get(task->element, "count");
    Quantity count;
    Extremes counts = {0};
    bool on_device;
    if (!evaluate_if_host(context, expr, &count, &on_device))
        return false;
    if (on_device) {
        loop->control.given = add_temporary(expansion, task, "count", type_of(SCALAR_LONG), &SCALAR);
        count =
            (Quantity){.formula = formula_open_variable(context->arena, element_text(task->element, "count"),
                                                        loop->depth, loop->depth, INT64_MAX)};
    }
    if (on_device ? !add_integer_to(expansion, task, expr, "count", &loop->control.given, &counts.most)
                  : !evaluate_whole(context, expr, &count, &counts))
        return false;
    bool open = formula_is_open(count.formula);
    if (counts.least < 0 && !context_may_skip(context, count))
        return REFUSE(context, expr->where, "count cannot be negative, but it is %" PRId64, counts.least);
    loop->count = open ? CLAMP(counts.most, 1, MAX_GIVEN_STEPS) : MAX(counts.most, 0);
    if (count.formula)
        loop->control.formula =
            quantity_checked(context->arena, count, (Extremes){0, loop->count},
                             arena_printf(context->scratch, "the count of %s", task_label(expansion, task)),
                             expr->where)
                .formula;
    return true;
}

static bool open_loop(Expansion *expansion, ElementTask *task)
{
    Context *context = &expansion->context;
    const Expr *var = element_get(task->element, "var");
    LoopNode loop = {nest_depth(task->block->nest)};
    if ((var && !name_check(context, var->text, var->where)) || !count_steps(expansion, task, &loop))
        return false;
    Node *node = add_node(expansion, task, NODE_LOOP, NULL);
    if (!node || !reserve_elements(expansion, task, task->block->frame->document, task->element, 1))
        return false;

    ElementBlock *block = task->blocks = ARENA_NEW(context->scratch, ElementBlock, task->block_count = 1);
    *block = block_inside(expansion, task);
    block->home = block;
    block->group =
        add_group(expansion, task,
                  context->assumed || loop.control.formula
                      ? arena_printf(context->arena, "%s steps", element_text(task->element, "count"))
                      : arena_printf(context->arena, "%" PRId64 " steps", loop.count));
    block->nest = node_open_loop(expansion, node, task->block->nest, &loop);
    if (var)
        name_publish_number(
            expansion, name_add(expansion, block, var->text, var->where, SYMBOL_NUMBER),
            (Quantity){.formula = loop.control.formula
                                      ? formula_open_variable(context->arena, var->text, loop.depth,
                                                              loop.depth, loop.count)
                                      : formula_variable(context->arena, var->text, loop.depth, loop.count)});
    block_enter(expansion, block, task->element);
    return task_then(task, introduce_steps, ROUND_INTRODUCE);
}

bool start_repeat(Expansion *expansion G_GNUC_UNUSED, ElementTask *task)
{
    return task_then(task, open_loop, ROUND_DECLARE);
}

int nest_depth(const LoopScope *nest)
{
    return nest ? nest->loop->depth + 1 : 0;
}

typedef struct {
    Carry carry;
    Name *next;
} Carrying;

static bool check_like_init(Context *context, const ElementTask *task, const char *what, const Region *region)
{
    const Buffer *current = task->name->symbol.region.buffer;
    Shape shape = region_shape(region);
    return (type_equal(region->buffer->type, current->type) && shape_equal(&shape, &current->shape)) ||
           REFUSE(context, element_get(task->element, what)->where,
                  "%s must have the type and shape of init, %s %s, but '%s' is %s %s\nconvert with a <map> "
                  "before or after the loop",
                  what, type_name(current->type), context_shape_text(context, current->shape),
                  element_text(task->element, what), type_name(region->buffer->type),
                  context_shape_text(context, shape));
}

/* Whether a buffer that is declared outside a carry's loop is written in parts inside it. */
static bool is_written_in_parts(const Name *name, const ElementTask *carry)
{
    const LoopScope *nest = name->sliced && name->role == BUFFER_TEMPORARY ? name->written_in : NULL;
    while (nest && nest != carry->block->nest)
        nest = nest->parent;
    return nest != NULL;
}

static void look_around_loop(Expansion *expansion, const ElementTask *carry)
{
    expansion->context.scope = &carry->block->parent->scope;
    expansion->nest = carry->block->parent->nest;
}

static bool link_next(Expansion *expansion, ElementTask *task)
{
    Context *context = &expansion->context;
    Carrying *carrying = task->data;
    Name *name = carrying->next;
    const Buffer *current = carrying->carry.current;
    Region next;
    context->assumed |= task->name->symbol.assumed;
    if (name && name->carrier == task && !name->symbol.ready) {
        if (name->declarer)
            return name_await(expansion, name);
        if (!name_settle(expansion, name, current->type, &current->shape))
            return false;
    }
    if (!evaluate_region(context, element_get(task->element, "next"), &next) ||
        !check_like_init(context, task, "next", &next))
        return false;
    if (!name || name->carrier != task || (name->block != task->block && !is_written_in_parts(name, task))) {
        Region copy =
            add_temporary(expansion, task, arena_printf(context->scratch, "next %s", task->name->symbol.name),
                          current->type, &current->shape);
        if (!add_short_map(expansion, task, task->block->nest, "a", &next, NULL, &copy))
            return false;
        next = copy;
    }
    carrying->carry.next = next.buffer;
    loop_add_carry(context->arena, task->block->nest->loop, &carrying->carry);
    return true;
}

static bool link_final(Expansion *expansion, ElementTask *task)
{
    Carry *carry = &((Carrying *)task->data)->carry;
    const Expr *final = element_get(task->element, "final");
    look_around_loop(expansion, task);
    expansion->context.assumed |= task->name->symbol.assumed;
    if (final &&
        (!target_region(expansion, final, &(Result){carry->current->type, true, carry->current->shape},
                        &carry->final) ||
         !check_like_init(&expansion->context, task, "final", &carry->final)))
        return false;
    return task_then(task, link_next, ROUND_BUILD);
}

static bool link_init(Expansion *expansion, ElementTask *task)
{
    Carry *carry = &((Carrying *)task->data)->carry;
    look_around_loop(expansion, task);
    if (!evaluate_region(&expansion->context, element_get(task->element, "init"), &carry->init))
        return false;
    Shape shape = region_shape(&carry->init);
    if (!name_settle(expansion, task->name, carry->init.buffer->type, &shape))
        return false;
    carry->current = task->name->symbol.region.buffer;
    return task_then(task, link_final, ROUND_BUILD);
}

/* The carry declares its `next`, so even a kernel can write that without a <buffer>. */
static bool introduce_carry(Expansion *expansion, ElementTask *task)
{
    const Expr *next = element_get(task->element, "next"), *final = element_get(task->element, "final");
    Carrying *carrying = task->data = ARENA_NEW(expansion->context.scratch, Carrying, 1);
    if (next->kind == EXPR_WORD && !target_introduce(expansion, task, task->block, next, &carrying->next))
        return false;
    Name *name = carrying->next;
    if (name && !name->carrier && !name->read_only && name->symbol.kind == SYMBOL_ARRAY &&
        (name->block == task->block || !name->implicit))
        name->carrier = task;
    look_around_loop(expansion, task);
    return (!final || target_introduce(expansion, task, task->block->parent, final, NULL)) &&
           task_then(task, link_init, ROUND_BUILD);
}

bool start_carry(Expansion *expansion, ElementTask *task)
{
    if (!name_declare(expansion, task, SYMBOL_ARRAY))
        return false;
    task->name->role = BUFFER_CARRY;
    task->name->read_only = true;
    return task_then(task, introduce_carry, ROUND_INTRODUCE);
}
