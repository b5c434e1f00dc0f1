/* Outputs, buffers, consts and structs. */
#include "graph/expansion.h"

#include <inttypes.h>
#include <string.h>

bool check_port(Expansion *expansion, const Task *task)
{
    const Block *block = task->block;
    if (block->home->parent)
        return REFUSE(&expansion->context, task->element->where, "<%s> cannot be inside <repeat>",
                      task->element->tag);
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

/* An output must come to have a type and shape even if nothing reads it. */
static bool await_output(Expansion *expansion, Task *task)
{
    return task->name->symbol.ready || name_await(expansion, task->name);
}

static bool resolve_buffer(Expansion *expansion, Task *task)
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
           task_then(task, task_wire(task) ? export_output : await_output, STAGE_INTRODUCE);
}

bool start_buffer(Expansion *expansion, Task *task)
{
    bool output = task->element->kind == ELEMENT_OUTPUT;
    if ((output && !check_port(expansion, task)) || !name_declare(expansion, task, SYMBOL_ARRAY))
        return false;
    task->name->role = output && !task->block->frame->use ? BUFFER_OUTPUT : BUFFER_TEMPORARY;
    task->name->shape_text = element_text(task->element, "shape");
    return task_then(task, resolve_buffer, STAGE_DECLARE);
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

static bool resolve_const(Expansion *expansion, Task *task)
{
    Context *context = &expansion->context;
    const Expr *list = task->element->content.expr;
    Result form;
    if (!evaluate_declared(context, task->element, &form))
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

bool start_const(Expansion *expansion, Task *task)
{
    if (!name_declare(expansion, task, SYMBOL_ARRAY))
        return false;
    task->name->role = BUFFER_CONST;
    task->name->read_only = true;
    return task_then(task, resolve_const, STAGE_DECLARE);
}

static int count_fields(Type type)
{
    int count = 0;
    for (int i = 0; type.kind == TYPE_RECORD && i < type.record->field_count; i++)
        count += 1 + count_fields(type.record->fields[i].type);
    return count;
}

static bool evaluate_field(Context *context, const Element *element, GHashTable *names, int64_t *parts,
                           Field *field)
{
    const Expr *spelt = element_get(element, "count");
    int64_t count = 1;
    field->name = element_text(element, "name");
    if (!evaluate_type(context, element_get(element, "type"), &field->type) ||
        (spelt && !evaluate_integer(context, spelt, &count)))
        return false;
    if (!expr_is_name(field->name) || !g_hash_table_add(names, (char *)field->name))
        return REFUSE(context, element->where,
                      "'%s' cannot name this field\neach needs a name of its own, of letters, digits and '_'",
                      field->name);
    if (count < 1)
        return REFUSE(context, element->where, "a field's count must be at least 1, not %" PRId64, count);
    field->count = (int)MIN(count, MAX_RECORD_PARTS + 1);
    *parts += (int64_t)field->count * type_part_count(field->type);

    return *parts <= MAX_RECORD_PARTS ||
           REFUSE(context, element->where,
                  "the struct has more numbers than the limit of %d\nuse a buffer for a long array",
                  MAX_RECORD_PARTS);
}

static bool resolve_struct(Expansion *expansion, Task *task)
{
    Context *context = &expansion->context;
    const Element *element = task->element;
    Record record = {task->name->symbol.name, ARENA_NEW(context->scratch, Field, element->child_count),
                     element->child_count};
    if (type_parse(record.name).kind || function_find(record.name))
        return REFUSE(context, element->where,
                      "'%s' is the name of a built-in type or function\ngive the struct another",
                      record.name);
    if (record.field_count == 0)
        return REFUSE(context, element->where, "a struct needs at least one <field>");
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t parts = 0;
    for (int i = 0; i < record.field_count; i++)
        if (!evaluate_field(context, element->children[i], names, &parts, &record.fields[i]))
            return false;
    if (count_fields((Type){.kind = TYPE_RECORD, .record = &record}) > MAX_FIELDS)
        return REFUSE(context, element->where,
                      "the struct has more fields than the limit of %d\ngive a field a count", MAX_FIELDS);
    record_lay_out(&record);
    const Record *kept = shelf_record(expansion->top.document->shelf, &record);
    add_once(expansion, expansion->graph->records, kept);
    task->name->symbol.type = (Type){.kind = TYPE_RECORD, .record = kept};
    name_publish(expansion, task->name);
    return true;
}

bool start_struct(Expansion *expansion, Task *task)
{
    return name_declare(expansion, task, SYMBOL_TYPE) && task_then(task, resolve_struct, STAGE_DECLARE);
}
