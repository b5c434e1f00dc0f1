/* Tests that fail the run: those of <assert>, and checks of values that come from data. */
#include "lang/expand/expansion.h"

#include <inttypes.h>

/* Makes a test of each step into one that lasts outside all loops. */
static bool carry_test_out(Expansion *expansion, ElementTask *task, Region *passed)
{
    static const uint8_t yes = 1;
    Type type = passed->buffer->type;
    for (LoopScope *nest = expansion->nest; nest; nest = nest->parent) {
        Region init = add_temporary(expansion, task, "true", type, &(Shape){0}),
               current = add_temporary(expansion, task, "passed", type, &(Shape){0});
        Region next = add_temporary(expansion, task, "passed", type, &(Shape){0});
        ((Buffer *)init.buffer)->role = BUFFER_CONST;
        ((Buffer *)init.buffer)->data = &yes;
        ((Buffer *)current.buffer)->role = BUFFER_CARRY;
        if (!add_short_map(expansion, task, nest, "a and b", &current, passed, &next))
            return false;
        *passed = add_temporary(expansion, task, "passed", type, &(Shape){0});
        Carry carry = {current.buffer, next.buffer, init, *passed};
        task->nodes->carry = ARENA_COPY(expansion->context.scratch, Carry, &carry, 1);
    }
    return true;
}

static bool add_assertion(Expansion *expansion, ElementTask *task, Region passed, const char *message)
{
    if (!carry_test_out(expansion, task, &passed))
        return false;
    ((Buffer *)passed.buffer)->role = BUFFER_OUTPUT;
    Assertion assertion = {passed.buffer, message, task->element->where};
    task->nodes->assertion = ARENA_COPY(expansion->graph->arena, Assertion, &assertion, 1);
    return true;
}

bool add_range_check(Expansion *expansion, ElementTask *task, const Region *value, int64_t most,
                     const char *what)
{
    Region passed = add_temporary(expansion, task, "passed", type_of(SCALAR_UCHAR), &(Shape){0});
    Ingredient names[] = {{"a", *value}, {"most", .value = {number_int(most)}}, {NULL}};
    return add_recipe_map(expansion, task, expansion->nest, &(Recipe){"0 <= a <= most", names, passed}) &&
           add_assertion(expansion, task, passed,
                         arena_printf(expansion->graph->arena,
                                      "%s is out of range: it must be from 0 to %" PRId64, what, most));
}

static const char *assertion_message(Expansion *expansion, const Element *element)
{
    g_autofree char *text = g_strstrip(g_strdup(element->content.text));
    return *text ? arena_printf(expansion->graph->arena, "%s", text)
                 : arena_printf(expansion->graph->arena, "%s must hold", element_text(element, "test"));
}

bool start_assert(Expansion *expansion, ElementTask *task)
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
    return add_test(expansion, task, test, "passed", SCALAR_UCHAR, &passed) &&
           add_assertion(expansion, task, passed, assertion_message(expansion, task->element));
}
