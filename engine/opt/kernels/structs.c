#include "opt/kernels/structs.h"

#include "clc/survey.h"

#include <string.h>

typedef struct {
    const Tree *tree;
    Type whole;
    Arena *arena;
} Comparison;

/* These return NULL, or how the two differ. */

static const char *compare_numbers(const Comparison *comparison, const char *name, Scalar scalar,
                                   size_t offset)
{
    for (int i = 0; i < type_part_count(comparison->whole); i++) {
        Part part = type_part(comparison->whole, i);
        bool overlaps =
            part.offset < offset + scalar_size(scalar) && offset < part.offset + scalar_size(part.scalar);
        if (overlaps && (part.offset != offset || scalar_size(part.scalar) != scalar_size(scalar) ||
                         scalar_is_float(part.scalar) != scalar_is_float(scalar)))
            return arena_printf(
                comparison->arena,
                "the kernel's '%s' has the type %s at byte %zu, where the graph has %s at byte %zu", name,
                scalar_name(scalar), offset, scalar_name(part.scalar), part.offset);
    }
    return NULL;
}

static const char *compare_types(const Comparison *comparison, const char *name, const CType *type,
                                 size_t offset)
{
    const Tree *tree = comparison->tree;
    const char *difference = NULL;
    for (int i = 0; i < type->count && !difference; i++) {
        const CField *field = type->kind == CTYPE_STRUCT ? &tree->fields[type->inner + i] : NULL;
        if (field)
            difference = compare_types(comparison, tree->names + field->name, &tree->types[field->type],
                                       offset + (size_t)field->offset);
        else if (type->kind == CTYPE_ARRAY)
            difference = compare_types(comparison, name, &tree->types[type->inner],
                                       offset + (size_t)i * (size_t)tree->types[type->inner].size);
        else if (type->kind == CTYPE_NUMBER)
            difference = compare_numbers(comparison, name, type->scalar,
                                         offset + (size_t)i * scalar_size(type->scalar));
    }
    return difference;
}

static const char *compare_names(const Comparison *comparison, const CType *type, const Record *record)
{
    const Tree *tree = comparison->tree;
    while (type->kind == CTYPE_ARRAY)
        type = &tree->types[type->inner];
    const char *difference = NULL;
    for (const Field *own = record->fields;
         own < record->fields + record->field_count && type->kind == CTYPE_STRUCT; own++) {
        for (const CField *field = &tree->fields[type->inner];
             field < &tree->fields[type->inner + type->count] && !difference; field++) {
            if (strcmp(own->name, tree->names + field->name) != 0)
                continue;
            if (own->offset != (size_t)field->offset)
                return arena_printf(comparison->arena,
                                    "'%s' is at byte %zu in the graph, and at byte %d in the kernel",
                                    own->name, own->offset, field->offset);
            if (own->type.kind == TYPE_RECORD)
                difference = compare_names(comparison, &tree->types[field->type], own->type.record);
        }
    }
    return difference;
}

bool struct_check(const Kernel *kernel, const Arg *arg, Type type, GError **error)
{
    const CType *wanted =
        parameter_ctype(kernel->entry, (int)(arg->parameter - kernel->entry->signature->parameters));
    if (type.kind != TYPE_RECORD || !wanted || wanted->kind != CTYPE_STRUCT)
        return true;
    /* A struct that is one array of bytes says nothing of what they hold. */
    const Record *record = type.record;
    if (record->field_count == 1 && type_size(record->fields->type) == 1)
        return true;
    g_autoptr(Arena) arena = arena_new();
    Comparison comparison = {kernel->entry->tree, type, arena};
    const char *difference = compare_names(&comparison, wanted, record);
    difference = difference ? difference : compare_types(&comparison, "", wanted, 0);
    return !difference || fail_at(error, ERROR_GRAPH, arg->where,
                                  "the struct '%s' is not the '%s' that the kernel '%s' takes: %s\n"
                                  "give the <struct> the same fields as the kernel's, in the same order",
                                  record->name, arg->parameter->spelling, kernel->entry->name, difference);
}
