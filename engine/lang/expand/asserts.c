/* <assert>. */
#include "lang/expand/expansion.h"

/* Makes a test of each step into one that lasts outside all loops. */
static bool carry_test_out(Expansion *expansion, Task *task, Region *passed)
{
    static const uint8_t yes = 1;
    Type type = passed->buffer->type;
    for (LoopScope *nest = task->block->nest; nest; nest = nest->parent) {
        Region init = add_temporary(expansion, task, "true", type, &(Shape){0}),
               current = add_temporary(expansion, task, "passed", type, &(Shape){0});
        Region next = add_temporary(expansion, task, "passed", type, &(Shape){0});
        ((Buffer *)init.buffer)->role = BUFFER_CONST;
        ((Buffer *)init.buffer)->data = &yes;
        ((Buffer *)current.buffer)->role = BUFFER_CARRY;
        if (!add_short_map(expansion, task, nest, "a and b", &current, passed, &next))
            return false;
        *passed = add_temporary(expansion, task, "passed", type, &(Shape){0});
        nest_add_carry(nest, &(Carry){current.buffer, next.buffer, init, *passed});
    }
    return true;
}

static const char *assertion_message(Expansion *expansion, const Element *element)
{
    g_autofree char *text = g_strstrip(g_strdup(element->content.text));
    return *text ? arena_printf(expansion->graph->arena, "%s", text)
                 : arena_printf(expansion->graph->arena, "%s must hold", element_text(element, "test"));
}

bool start_assert(Expansion *expansion, Task *task)
{
    Context *context = &expansion->context;
    const Expr *test = element_get(task->element, "test");
    Quantity holds;
    bool on_device;
    if (!evaluate_if_host(context, test, &holds, &on_device))
        return false;
    if (!on_device && !holds.formula)
        return number_is_true(holds.number) || guess_excuses(expansion->guess, context->assumed) ||
               REFUSE(context, task->element->where, "assertion failed: %s",
                      assertion_message(expansion, task->element));
    Region passed;
    if (!add_test(expansion, task, task->block->nest, test, "passed", &passed) ||
        !carry_test_out(expansion, task, &passed))
        return false;
    ((Buffer *)passed.buffer)->role = BUFFER_OUTPUT;
    Assertion assertion = {passed.buffer, assertion_message(expansion, task->element), task->element->where};
    task->data = ARENA_COPY(context->arena, Assertion, &assertion, 1);
    return true;
}
