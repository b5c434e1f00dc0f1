#include "base/type.h"

#include <glib.h>
#include <string.h>

// clang-format off
#define NAMES(s) {[1] = #s, [2] = #s "2", [3] = #s "3", [4] = #s "4", [8] = #s "8", [16] = #s "16"}
// clang-format on

enum { MOST_LANES = 16 };

static const struct {
    size_t size;
    const char *names[MOST_LANES + 1];
} scalars[SCALAR_COUNT] = {
    {1, NAMES(char)}, {1, NAMES(uchar)}, {2, NAMES(short)},  {2, NAMES(ushort)},
    {4, NAMES(int)},  {4, NAMES(uint)},  {8, NAMES(long)},   {8, NAMES(ulong)},
    {2, NAMES(half)}, {4, NAMES(float)}, {8, NAMES(double)},
};

const char *scalar_name(Scalar scalar)
{
    return scalars[scalar].names[1];
}

size_t scalar_size(Scalar scalar)
{
    return scalars[scalar].size;
}

bool scalar_is_float(Scalar scalar)
{
    return scalar >= SCALAR_HALF;
}

bool scalar_is_signed(Scalar scalar)
{
    return scalar_is_float(scalar) || scalar % 2 == 0;
}

Scalar scalar_integer(size_t size, bool is_signed)
{
    return (Scalar)(2 * g_bit_nth_lsf(size, -1) + !is_signed);
}

Type type_of(Scalar scalar)
{
    return (Type){.kind = TYPE_NUMBER, .scalar = scalar, .lanes = 1};
}

Type type_parse(const char *name)
{
    for (Scalar scalar = 0; scalar < SCALAR_COUNT; scalar++) {
        for (int lanes = 1; lanes <= MOST_LANES; lanes++)
            if (g_strcmp0(name, scalars[scalar].names[lanes]) == 0)
                return (Type){.kind = TYPE_NUMBER, .scalar = scalar, .lanes = lanes};
        if (scalar >= SCALAR_FLOAT && name[0] == 'c' && strcmp(name + 1, scalar_name(scalar)) == 0)
            return (Type){.kind = TYPE_COMPLEX, .scalar = scalar, .lanes = 1};
    }
    return (Type){0};
}

const char *type_name(Type type)
{
    switch (type.kind) {
    case TYPE_NUMBER: return scalars[type.scalar].names[type.lanes];
    case TYPE_COMPLEX: return type.scalar == SCALAR_FLOAT ? "cfloat" : "cdouble";
    case TYPE_RECORD: return type.record->name;
    default: return "?";
    }
}

size_t type_size(Type type)
{
    switch (type.kind) {
    case TYPE_NUMBER: return scalar_size(type.scalar) * (size_t)(type.lanes == 3 ? 4 : type.lanes);
    case TYPE_COMPLEX: return 2 * scalar_size(type.scalar);
    case TYPE_RECORD: return type.record->size;
    default: return 0;
    }
}

size_t type_alignment(Type type)
{
    return type.kind == TYPE_RECORD ? type.record->alignment : type_size(type);
}

bool type_equal(Type a, Type b)
{
    if (a.kind != b.kind)
        return false;
    if (a.kind != TYPE_RECORD)
        return a.scalar == b.scalar && (a.kind != TYPE_NUMBER || a.lanes == b.lanes);
    if (a.record->size != b.record->size || a.record->field_count != b.record->field_count)
        return false;
    for (int i = 0; i < a.record->field_count; i++) {
        const Field *f = &a.record->fields[i], *g = &b.record->fields[i];
        if (strcmp(f->name, g->name) != 0 || f->count != g->count || f->offset != g->offset ||
            !type_equal(f->type, g->type))
            return false;
    }
    return true;
}

bool type_is_scalar(Type type)
{
    return type.kind == TYPE_NUMBER && type.lanes == 1;
}

void record_lay_out(Record *record)
{
    size_t end = 0;
    record->alignment = 1;
    for (int i = 0; i < record->field_count; i++) {
        Field *field = &record->fields[i];
        size_t alignment = type_alignment(field->type);
        field->offset = (end + alignment - 1) / alignment * alignment;
        end = field->offset + type_size(field->type) * (size_t)field->count;
        record->alignment = MAX(record->alignment, alignment);
    }
    record->size = (end + record->alignment - 1) / record->alignment * record->alignment;
}

int type_part_count(Type type)
{
    if (type.kind != TYPE_RECORD)
        return type.kind == TYPE_COMPLEX ? 2 : type.lanes;
    int count = 0;
    for (int i = 0; i < type.record->field_count; i++)
        count += type.record->fields[i].count * type_part_count(type.record->fields[i].type);
    return count;
}

Part type_part(Type type, int index)
{
    if (type.kind != TYPE_RECORD)
        return (Part){type.scalar, (size_t)index * scalar_size(type.scalar)};
    for (const Field *field = type.record->fields;; field++) {
        int each = type_part_count(field->type);
        if (index < each * field->count) {
            Part part = type_part(field->type, index % each);
            part.offset += field->offset + (size_t)(index / each) * type_size(field->type);
            return part;
        }
        index -= each * field->count;
    }
}
