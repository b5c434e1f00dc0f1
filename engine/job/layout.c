#include "job/layout.h"

static bool take_field(Arena *arena, const cldag_field *given, size_t room, Field *field, GError **error)
{
    *field =
        (Field){arena_printf(arena, "%s", given->name), type_parse(given->type), given->count, given->offset};
    if (given->layout && !layout_to_type(arena, given->type, given->layout, &field->type, error))
        return false;
    if (!field->type.kind)
        return fail(error, ERROR_USAGE, "field '%s' has the unknown type '%s'", given->name, given->type);
    if (given->count < 1 || given->offset > room ||
        (room - given->offset) / type_size(field->type) < (size_t)given->count)
        return fail(error, ERROR_USAGE, "field '%s' does not lie inside its struct", given->name);
    return true;
}

bool layout_to_type(Arena *arena, const char *name, const cldag_layout *layout, Type *type, GError **error)
{
    if (layout->field_count < 1 || layout->size == 0)
        return fail(error, ERROR_USAGE, "the layout of '%s' is empty", name);
    Record *record = ARENA_NEW(arena, Record, 1);
    *record = (Record){arena_printf(arena, "%s", name), ARENA_NEW(arena, Field, layout->field_count),
                       layout->field_count, layout->size, 1};
    *type = (Type){.kind = TYPE_RECORD, .record = record};
    for (int i = 0; i < layout->field_count; i++)
        if (!take_field(arena, &layout->fields[i], layout->size, &record->fields[i], error))
            return false;
    return true;
}

const cldag_layout *layout_of(Arena *arena, Type type)
{
    if (type.kind != TYPE_RECORD)
        return NULL;
    cldag_field *fields = ARENA_NEW(arena, cldag_field, type.record->field_count);
    for (int i = 0; i < type.record->field_count; i++) {
        const Field *field = &type.record->fields[i];
        fields[i] = (cldag_field){field->name, type_name(field->type), field->count, field->offset,
                                  layout_of(arena, field->type)};
    }
    cldag_layout layout = {type.record->size, type.record->field_count, fields};
    return ARENA_COPY(arena, cldag_layout, &layout, 1);
}
