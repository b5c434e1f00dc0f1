/* Outputs, buffers and consts. */
#include "lang/expand/expansion.h"

#include <string.h>

bool check_port(Expansion *expansion, const ElementTask *task)
{
    const ElementBlock *block = task->block;
    if (block->home->parent || block->nest != block->home->nest)
        return REFUSE(&expansion->context, task->element->where, "<%s> cannot be inside %s",
                      task->element->tag,
                      block->home->parent ? "<repeat>" : "an <if> that is decided while the graph runs");
    return !block->parent || !element_get(task->element, "name")->text ||
           REFUSE(&expansion->context, task->element->where,
                  "an <%s> inside <for> needs a name for each copy\nput the variable in it, as in "
                  "name=\"%s{%s}\"",
                  task->element->tag, element_text(task->element, "name"), block->counter->name);
}

static bool evaluate_declared(Context *context, const Element *element, Result *declared)
{
    const Expr *type = element_get(element, "type"), *shape = element_get(element, "shape");
    *declared = (Result){.shaped = shape != NULL};
    return (!type || evaluate_type(context, type, &declared->type)) &&
           (!shape || evaluate_shape(context, shape, &declared->shape));
}

static bool find_like(Expansion *expansion, const ElementTask *task, const Expr *word, Buffer *output)
{
    Context *context = &expansion->context;
    const char *text = evaluate_word(context, word);
    if (!text)
        return false;
    Suggestion suggestion = {.word = text};
    for (const Symbol *symbol = task->block->home->scope.symbols; symbol; symbol = symbol->next) {
        if (((const Name *)symbol)->role != BUFFER_INPUT)
            continue;
        if (strcmp(symbol->name, text) == 0)
            output->like = arena_printf(context->arena, "%s", text);
        suggestion_offer(&suggestion, symbol->name);
    }
    return output->like || REFUSE(context, word->where, "like names an <input>, but '%s' is none%s", text,
                                  context_keep(context, suggestion_text(&suggestion)));
}

static bool count_rows(Expansion *expansion, ElementTask *task, const Expr *expr, Buffer *output)
{
    Context *context = &expansion->context;
    Region rows;
    if (output->shape.rank == 0)
        return REFUSE(context, expr->where, "'%s' is a scalar, so it has no rows", output->name);
    const char *what = arena_printf(context->scratch, "the number of rows of '%s'", output->name);
    if (!add_integer(expansion, task, expr, "rows", &rows) ||
        !add_range_check(expansion, task, &rows, output->shape.dims[0], what))
        return false;
    ((Buffer *)rows.buffer)->role = BUFFER_OUTPUT;
    output->rows = rows.buffer;
    return true;
}

/* An output must come to have a type and shape even if nothing reads it. Only the outermost graph's are
 * saved. */
static bool finish_output(Expansion *expansion, ElementTask *task)
{
    const Expr *like = element_get(task->element, "like"), *rows = element_get(task->element, "rows");
    if (!task->name->symbol.ready)
        return name_await(expansion, task->name);
    Buffer *output = (Buffer *)task->name->symbol.region.buffer;
    return task->block->frame->use || ((!like || find_like(expansion, task, like, output)) &&
                                       (!rows || count_rows(expansion, task, rows, output)));
}

static bool resolve_buffer(Expansion *expansion, ElementTask *task)
{
    Name *name = task->name;
    if (!evaluate_declared(&expansion->context, task->element, &name->declared))
        return false;
    name->symbol.assumed = expansion->context.assumed;
    if (name->declared.shaped && name->declared.type.kind &&
        !name_settle(expansion, name, name->declared.type, &name->declared.shape))
        return false;
    name->declarer = NULL;
    tasks_wake(expansion, &name->waiters);
    return task->element->kind != ELEMENT_OUTPUT ||
           task_then(task, task_wire(task) ? export_output : finish_output, ROUND_INTRODUCE);
}

bool start_buffer(Expansion *expansion, ElementTask *task)
{
    bool output = task->element->kind == ELEMENT_OUTPUT;
    if ((output && !check_port(expansion, task)) || !name_declare(expansion, task, SYMBOL_ARRAY))
        return false;
    task->name->role = output && !task->block->frame->use ? BUFFER_OUTPUT : BUFFER_TEMPORARY;
    task->name->shape_text = element_text(task->element, "shape");
    return task_then(task, resolve_buffer, ROUND_DECLARE);
}

static bool store_numbers(Context *context, const Expr *list, const Number *numbers, Type type, char *data)
{
    char digits[NUMBER_TEXT_SIZE];
    int parts = type_part_count(type);
    for (int i = 0; i < list->count; i++) {
        Part part = type_part(type, i % parts);
        if (!number_store(numbers[i], part.scalar,
                          data + (size_t)(i / parts) * type_size(type) + part.offset))
            return REFUSE(context, list->args[i]->where, "the type %s cannot hold %s",
                          scalar_name(part.scalar), number_text(numbers[i], SCALAR_DOUBLE, digits));
    }
    return true;
}

static bool resolve_const(Expansion *expansion, ElementTask *task)
{
    Context *context = &expansion->context;
    const Expr *list = evaluate_items(context, task->element->content.expr);
    Result form;
    if (!list || !evaluate_declared(context, task->element, &form))
        return false;
    g_autofree Number *numbers = g_new0(Number, (size_t)list->count + 1);
    bool fractions = false;
    for (int i = 0; i < list->count; i++) {
        if (!evaluate_number(context, list->args[i], &numbers[i]))
            return false;
        fractions |= numbers[i].kind == NUMBER_FLOAT;
    }
    form.type = form.type.kind ? form.type : type_of(fractions ? SCALAR_FLOAT : SCALAR_INT);
    int parts = type_part_count(form.type);
    form.shape = form.shaped ? form.shape : (Shape){1, {ceil_div(list->count, parts)}};
    if (list->count % parts != 0 || list->count / parts != shape_count(&form.shape))
        return REFUSE(context, task->element->where,
                      "'%s' has %d number%s, but the shape %s of %s needs %.0f", task->name->symbol.name,
                      list->count, list->count == 1 ? "" : "s", context_shape_text(context, form.shape),
                      type_name(form.type), (double)shape_count(&form.shape) * parts);
    char *data = arena_alloc(context->arena, (size_t)(list->count / parts), type_size(form.type));
    if (!store_numbers(context, list, numbers, form.type, data) ||
        !name_settle(expansion, task->name, form.type, &form.shape))
        return false;
    ((Buffer *)task->name->symbol.region.buffer)->data = data;
    return true;
}

bool start_const(Expansion *expansion, ElementTask *task)
{
    if (!name_declare(expansion, task, SYMBOL_ARRAY))
        return false;
    task->name->role = BUFFER_CONST;
    task->name->read_only = true;
    return task_then(task, resolve_const, ROUND_DECLARE);
}
