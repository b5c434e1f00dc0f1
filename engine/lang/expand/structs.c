/* <struct>. */
#include "lang/expand/expansion.h"

#include <inttypes.h>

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

static bool resolve_struct(Expansion *expansion, ElementTask *task)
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
    const Record *kept = file_cache_record(expansion->top.document->cache, &record);
    add_once(expansion, expansion->graph->records, kept);
    task->name->symbol.type = (Type){.kind = TYPE_RECORD, .record = kept};
    name_publish(expansion, task->name);
    return true;
}

bool start_struct(Expansion *expansion, ElementTask *task)
{
    return name_declare(expansion, task, SYMBOL_TYPE) && task_then(task, resolve_struct, ROUND_DECLARE);
}
