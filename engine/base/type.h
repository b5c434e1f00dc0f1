/* Element types, with OpenCL C's names and layout. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    SCALAR_CHAR,
    SCALAR_UCHAR,
    SCALAR_SHORT,
    SCALAR_USHORT,
    SCALAR_INT,
    SCALAR_UINT,
    SCALAR_LONG,
    SCALAR_ULONG,
    SCALAR_HALF,
    SCALAR_FLOAT,
    SCALAR_DOUBLE,
    SCALAR_COUNT,
} Scalar;

const char *scalar_name(Scalar scalar);
size_t scalar_size(Scalar scalar);
bool scalar_is_float(Scalar scalar);
bool scalar_is_signed(Scalar scalar);
/* The integer type of 1, 2, 4 or 8 bytes. */
Scalar scalar_integer(size_t size, bool is_signed);

typedef enum { TYPE_UNKNOWN, TYPE_NUMBER, TYPE_COMPLEX, TYPE_RECORD } TypeKind;

typedef struct Record Record;

/* Passed by value. All zeros is "unknown". */
typedef struct {
    TypeKind kind;
    Scalar scalar;        /* of a number's lanes or a complex number's two parts */
    int lanes;            /* of a number: 1, 2, 3, 4, 8 or 16; three lanes take the room of four */
    const Record *record; /* borrowed */
} Type;

typedef struct {
    const char *name;
    Type type;
    int count; /* array length; 1 for a plain field */
    size_t offset;
} Field;

struct Record {
    const char *name;
    Field *fields;
    int field_count;
    size_t size, alignment;
};

Type type_of(Scalar scalar);
/* The built-in type of that name ("uchar", "float4", "cfloat"), or the unknown type. */
Type type_parse(const char *name);
/* Static, or the record's own name. */
const char *type_name(Type type);
size_t type_size(Type type);
size_t type_alignment(Type type);
/* Records are equal when their fields' names, types and offsets are. */
bool type_equal(Type a, Type b);
bool type_is_scalar(Type type);

/* Sets the offsets, size and alignment of a record from its fields, as an OpenCL C compiler would. */
void record_lay_out(Record *record);

/* One scalar inside an element: a lane, half of a complex number, or one of those in a field. */
typedef struct {
    Scalar scalar;
    size_t offset;
} Part;

int type_part_count(Type type);
Part type_part(Type type, int index);
