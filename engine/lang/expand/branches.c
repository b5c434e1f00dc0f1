/* <if> and <else>. */
#include "lang/expand/expansion.h"

/* The element whose children make a branch, or NULL. */
static const Element *branch_element(const Element *element, bool holds)
{
    const Element *last = element->child_count ? element->children[element->child_count - 1] : NULL;
    return holds ? element : last && last->kind == ELEMENT_ELSE ? last : NULL;
}

/* The children of the chosen branch stand as if they were in the place of the <if>. */
static bool enter_chosen(Expansion *expansion, ElementTask *task, const Element *chosen)
{
    if (!reserve_elements(expansion, task, task->block->frame->document, chosen, 1))
        return false;
    ElementBlock *block = task->blocks =
        ARENA_NEW(expansion->context.scratch, ElementBlock, task->block_count = 1);
    *block = block_inside(expansion, task);
    block_enter(expansion, block, chosen);
    for (int i = 0; i < block->task_count; i++)
        block->tasks[i].block = task->block;
    return true;
}

/* Opens one branch as a loop of one step or none. */
static void enter_branch(Expansion *expansion, ElementTask *task, Node *node, Control control,
                         ElementBlock *block)
{
    const Element *element = branch_element(task->element, control.kind == LOOP_THEN);
    const char *test = element_text(task->element, "test");
    LoopNode loop = {nest_depth(task->block->nest), 1, .control = control};
    node->element = element->tag;
    node->where = element->where;
    *block = block_inside(expansion, task);
    block->branch = true;
    block->nest = node_open_loop(expansion, node, task->block->nest, &loop);
    Group *group = (Group *)add_group(
        expansion, task,
        arena_printf(expansion->graph->arena, control.kind == LOOP_THEN ? "%s" : "(not %s)", test));
    group->element = element->tag;
    group->where = element->where;
    block->group = group;
    block_enter(expansion, block, element);
}

static bool enter_both(Expansion *expansion, ElementTask *task, Control control)
{
    const Document *document = task->block->frame->document;
    const Element *otherwise = branch_element(task->element, false);
    Node *first = add_node(expansion, task, NODE_LOOP, NULL);
    Node *second = first && otherwise ? add_node(expansion, task, NODE_LOOP, NULL) : NULL;
    if (!first || !reserve_elements(expansion, task, document, task->element, 1) ||
        (otherwise && !reserve_elements(expansion, task, document, otherwise, 1)))
        return false;
    task->blocks = ARENA_NEW(expansion->context.scratch, ElementBlock, task->block_count = second ? 2 : 1);
    enter_branch(expansion, task, first, control, &task->blocks[0]);
    first->loop->otherwise = second;
    if (second) {
        control.kind = LOOP_ELSE;
        second->name = element_get(task->element, "name") ? second->name : otherwise->tag;
        enter_branch(expansion, task, second, control, &task->blocks[1]);
    }
    return true;
}

bool start_if(Expansion *expansion, ElementTask *task)
{
    const Expr *expr = element_get(task->element, "test");
    Quantity test;
    bool on_device;
    if (!evaluate_if_host(&expansion->context, expr, &test, &on_device))
        return false;
    if (!on_device && !test.formula) {
        const Element *chosen = branch_element(task->element, number_is_true(test.number));
        return !chosen || enter_chosen(expansion, task, chosen);
    }
    int depth = nest_depth(task->block->nest);
    Control control = {LOOP_THEN,
                       on_device ? formula_open_variable(expansion->graph->arena,
                                                         element_text(task->element, "test"), depth, depth, 2)
                                 : test.formula};
    return expansion->forms_only ||
           ((!on_device || add_test(expansion, task, expr, "test", SCALAR_LONG, &control.given)) &&
            enter_both(expansion, task, control));
}
