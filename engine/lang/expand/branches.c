/* <if> and <else>. */
#include "lang/expand/expansion.h"

/* The element whose children make a branch, or NULL. */
static const Element *branch_element(const Element *element, bool holds)
{
    const Element *last = element->child_count ? element->children[element->child_count - 1] : NULL;
    return holds ? element : last && last->kind == ELEMENT_ELSE ? last : NULL;
}

/* The children of the chosen branch stand as if they were in the place of the <if>. */
static bool enter_chosen(Expansion *expansion, Task *task, const Element *chosen)
{
    if (!charge(expansion, task, task->block->frame->document, chosen, 1))
        return false;
    Block *block = task->blocks = ARENA_NEW(expansion->context.scratch, Block, task->block_count = 1);
    *block = block_inside(expansion, task);
    block_enter(expansion, block, chosen);
    for (int i = 0; i < block->task_count; i++)
        block->tasks[i].block = task->block;
    return true;
}

bool start_if(Expansion *expansion, Task *task)
{
    Quantity test;
    if (!evaluate(&expansion->context, element_get(task->element, "test"), &test))
        return false;
    const Element *chosen = branch_element(task->element, number_is_true(test.number));
    return !chosen || enter_chosen(expansion, task, chosen);
}
