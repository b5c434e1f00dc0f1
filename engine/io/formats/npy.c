/* NumPy's .npy: a magic string, a version, a Python dictionary that describes the array, and its bytes. */
#include "io/formats/npy.h"

#include "io/format.h"
#include "io/rearrange.h"

#include <inttypes.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define OWN_ORDER (G_BYTE_ORDER == G_LITTLE_ENDIAN ? '<' : '>')

enum { MAGIC_SIZE = 6, LONGEST_HEADER = 1 << 20, DEEPEST_RECORD = 16, DATA_ALIGNMENT = 64 };

typedef struct {
    Origin *origin;
    const char *at;
    const char *fault; /* if more is known than that the header is damaged */
} Parser;

/* A dtype. The type is unknown for strings, dates and padding, which a record skips. */
typedef struct {
    Type type;
    size_t size;
    bool swapped;
    const char *text;
} Dtype;

/* A record, and for each field whether its bytes are in the other order. */
typedef struct {
    Record record;
    bool *swapped;
} StoredRecord;

static bool take(Parser *parser, const char *word)
{
    parser->at += strspn(parser->at, " \t\r\n");
    if (!g_str_has_prefix(parser->at, word))
        return false;
    parser->at += strlen(word);
    return true;
}

static const char *take_string(Parser *parser)
{
    take(parser, "u");
    if (!take(parser, "'") && !take(parser, "\""))
        return NULL;
    const char *start = parser->at, *end = strchr(start, start[-1]);
    if (!end)
        return NULL;
    parser->at = end + 1;
    return arena_printf(parser->origin->arena, "%.*s", (int)(end - start), start);
}

/* After an item of a sequence: whether a comma or the sequence's end follows. Takes only the comma. */
static bool take_comma(Parser *parser, char end)
{
    return take(parser, ",") || *parser->at == end;
}

static bool take_shape(Parser *parser, Shape *shape)
{
    if (!take(parser, "("))
        return false;
    for (shape->rank = 0; !take(parser, ")");) {
        if (shape->rank == MAX_RANK) {
            parser->fault = arena_printf(parser->origin->arena, "the array has more than %d axes", MAX_RANK);
            return false;
        }
        if (!g_ascii_isdigit(*parser->at))
            return false;
        shape->dims[shape->rank++] = g_ascii_strtoll(parser->at, (char **)&parser->at, 10);
        take(parser, "L");
        if (!take_comma(parser, ')'))
            return false;
    }
    return true;
}

Type type_of_numpy_code(char kind, size_t size)
{
    bool is_integer_size = size == 1 || size == 2 || size == 4 || size == 8;
    if ((kind == 'i' || kind == 'u' || (kind == 'b' && size == 1)) && is_integer_size)
        return type_of(scalar_integer(size, kind == 'i'));
    for (Scalar scalar = SCALAR_HALF; scalar <= SCALAR_DOUBLE; scalar++) {
        if (kind == 'f' && size == scalar_size(scalar))
            return type_of(scalar);
        if (kind == 'c' && size == 2 * scalar_size(scalar) && scalar != SCALAR_HALF)
            return (Type){.kind = TYPE_COMPLEX, .scalar = scalar, .lanes = 1};
    }
    return (Type){0};
}

static bool take_code(Parser *parser, Dtype *dtype)
{
    const char *code = dtype->text = take_string(parser);
    if (!code || !*code)
        return false;
    dtype->swapped = (*code == '<' || *code == '>') && *code != OWN_ORDER;
    code += strchr("<>|=", *code) != NULL;
    if (*code == 'O')
        parser->fault =
            "holds Python objects, not numbers\nsave an array of numbers; for rows of unequal length, "
            "use a text file and a ragged input";
    guint64 size = *code ? g_ascii_strtoull(code + 1, NULL, 10) : 0;
    dtype->size = size * (*code == 'U' ? 4 : 1);
    dtype->type = type_of_numpy_code(*code, dtype->size);
    return *code && !parser->fault && size <= LARGEST_RECORD;
}

static bool take_dtype(Parser *parser, int depth, Dtype *dtype);

/* ('name', dtype) or ('name', dtype, shape); the name may be a pair ('title', 'name'). */
static bool take_field(Parser *parser, int depth, Field *field, Dtype *dtype)
{
    if (!take(parser, "("))
        return false;
    bool has_title = take(parser, "(");
    if (has_title && !(take_string(parser) && take(parser, ",")))
        return false;
    field->name = take_string(parser);
    if (!field->name || (has_title && !take(parser, ")")) || !take(parser, ",") ||
        !take_dtype(parser, depth + 1, dtype) || !take_comma(parser, ')'))
        return false;
    Shape shape = {0};
    size_t bytes = 0;
    if (!take(parser, ")") && !(take_shape(parser, &shape) && take_comma(parser, ')') && take(parser, ")")))
        return false;
    if (!shape_bytes(&shape, MAX(dtype->size, 1), &bytes) || bytes > LARGEST_RECORD)
        return false;
    field->type = dtype->type;
    field->count = (int)shape_count(&shape);
    return true;
}

static bool take_dtype(Parser *parser, int depth, Dtype *dtype)
{
    *dtype = (Dtype){.text = "a record with no numbers"};
    if (!take(parser, "["))
        return take_code(parser, dtype);
    g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(Field));
    g_autoptr(GArray) swapped = g_array_new(FALSE, FALSE, sizeof(bool));
    while (!take(parser, "]")) {
        Field field = {.offset = dtype->size};
        Dtype inner;
        if (depth == DEEPEST_RECORD || !take_field(parser, depth, &field, &inner) || !take_comma(parser, ']'))
            return false;
        dtype->size += inner.size * (size_t)field.count;
        dtype->swapped |= inner.swapped;
        if (dtype->size > LARGEST_RECORD)
            return false;
        if (field.type.kind != TYPE_UNKNOWN && field.count > 0) {
            g_array_append_val(fields, field);
            g_array_append_val(swapped, inner.swapped);
        }
    }
    Arena *arena = parser->origin->arena;
    StoredRecord stored = {
        {"record", ARENA_COPY(arena, Field, fields->data, fields->len), (int)fields->len, dtype->size, 1},
        ARENA_COPY(arena, bool, swapped->data, swapped->len)};
    if (fields->len > 0)
        dtype->type =
            (Type){.kind = TYPE_RECORD, .record = &ARENA_COPY(arena, StoredRecord, &stored, 1)->record};
    return true;
}

static bool take_header(Parser *parser, Dtype *dtype)
{
    Origin *origin = parser->origin;
    bool has_type = false, has_shape = false, has_order = false;
    if (!take(parser, "{"))
        return false;
    while (!take(parser, "}")) {
        const char *key = take_string(parser);
        if (!key || !take(parser, ":"))
            return false;
        bool taken = false;
        if (strcmp(key, "descr") == 0) {
            taken = has_type = take_dtype(parser, 0, dtype);
        } else if (strcmp(key, "shape") == 0) {
            taken = has_shape = take_shape(parser, &origin->shape);
        } else if (strcmp(key, "fortran_order") == 0) {
            origin->transposed = take(parser, "True");
            taken = has_order = origin->transposed || take(parser, "False");
        }
        if (!taken || !take_comma(parser, '}'))
            return false;
    }
    origin->transposed &= origin->shape.rank > 1;
    if (origin->transposed)
        origin->shape = shape_reversed(&origin->shape);
    return has_type && has_shape && has_order;
}

static bool npy_open(Origin *origin, GError **error)
{
    const File *file = &origin->file;
    unsigned char lead[MAGIC_SIZE + 6] = {0};
    if (!file_read(file, 0, lead, MIN(sizeof lead, (size_t)origin->file_size), error))
        return false;
    if (memcmp(lead, MAGIC, MAGIC_SIZE) != 0)
        return file_fail(file, error,
                         "this is not a .npy file\nwrite it with numpy.save, not savez or tofile");
    int version = lead[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return file_fail(file, error, "version %d of the .npy format is not known", version);
    size_t length_size = version == 1 ? 2 : 4, length = 0;
    for (size_t i = 0; i < length_size; i++)
        length |= (size_t)lead[MAGIC_SIZE + 2 + i] << 8 * i;
    if (length > LONGEST_HEADER)
        return file_fail(file, error, "the header is longer than %d bytes", LONGEST_HEADER);
    origin->start = (int64_t)(MAGIC_SIZE + 2 + length_size + length);
    g_autofree char *stored = origin_load(origin, origin->start - (int64_t)length, length, error);
    if (!stored)
        return false;
    g_autofree char *header =
        g_convert(stored, -1, "UTF-8", version < 3 ? "ISO-8859-1" : "UTF-8", NULL, NULL, NULL);

    Parser parser = {origin, header ? header : ""};
    Dtype dtype = {0};
    if (!take_header(&parser, &dtype))
        return file_fail(file, error, "%s", parser.fault ? parser.fault : "the header is damaged");
    if (dtype.type.kind == TYPE_UNKNOWN) {
        g_autofree char *shown = g_strescape(dtype.text, NULL);
        return file_fail(file, error, "OpenCL has no type for '%.40s'\nconvert the array with astype()",
                         shown);
    }
    origin->type = dtype.type;
    origin->swapped = dtype.swapped;
    return flat_check(origin, error);
}

static void swap_elements(Type type, char *data, size_t count)
{
    if (type.kind != TYPE_RECORD) {
        swap_bytes(data, scalar_size(type.scalar), count * (size_t)type_part_count(type));
        return;
    }
    const StoredRecord *stored = (const StoredRecord *)type.record;
    for (size_t i = 0; i < count; i++, data += type.record->size)
        for (int f = 0; f < type.record->field_count; f++)
            if (stored->swapped[f])
                swap_elements(type.record->fields[f].type, data + type.record->fields[f].offset,
                              (size_t)type.record->fields[f].count);
}

static bool npy_read(const Origin *origin, size_t offset, size_t bytes, void *into, GError **error)
{
    if (!file_read(&origin->file, origin->start + (int64_t)offset, into, bytes, error))
        return false;
    if (origin->swapped)
        swap_elements(origin->type, into, bytes / type_size(origin->type));
    return true;
}

static void append_shape(GString *out, const Shape *shape)
{
    g_autofree char *text = shape_text(shape);
    g_string_append(out, text);
    if (shape->rank == 1)
        g_string_insert_c(out, (gssize)out->len - 1, ',');
}

static void append_padding(GString *out, size_t bytes)
{
    if (bytes > 0)
        g_string_append_printf(out, "('', '|V%zu'), ", bytes);
}

char *numpy_code_of(Type type)
{
    size_t size = scalar_size(type.scalar) * (type.kind == TYPE_COMPLEX ? 2 : 1);
    const char *kind = type.kind == TYPE_COMPLEX       ? "c"
                       : scalar_is_float(type.scalar)  ? "f"
                       : scalar_is_signed(type.scalar) ? "i"
                                                       : "u";
    return g_strdup_printf("%c%s%zu", size == 1 ? '|' : OWN_ORDER, kind, size);
}

static void append_dtype(GString *out, Type type)
{
    if (type.kind != TYPE_RECORD) {
        g_autofree char *code = numpy_code_of(type);
        g_string_append_printf(out, "'%s'", code);
        return;
    }
    size_t end = 0;
    g_string_append_c(out, '[');
    for (const Field *field = type.record->fields; field < type.record->fields + type.record->field_count;
         field++) {
        append_padding(out, field->offset - end);
        g_string_append_printf(out, "('%s', ", field->name);
        append_dtype(out, field->type);
        Shape shape = {field->count > 1, {field->count}};
        size_t bytes = type_size(field->type) * (size_t)field->count;
        if (field->type.kind == TYPE_NUMBER && field->type.lanes > 1) {
            /* An array of three-lane vectors has padding inside it, which shows as a fourth lane. */
            int64_t room = (int64_t)(type_size(field->type) / scalar_size(field->type.scalar));
            shape = shape_with_axis(&shape, shape.rank, field->count > 1 ? room : field->type.lanes);
            bytes = (size_t)shape_count(&shape) * scalar_size(field->type.scalar);
        }
        if (shape.rank > 0)
            append_shape(g_string_append(out, ", "), &shape);
        g_string_append(out, "), ");
        end = field->offset + bytes;
    }
    append_padding(out, type.record->size - end);
    g_string_append_c(out, ']');
}

static GString *npy_header(Type type, const Shape *shape)
{
    GString *header = g_string_new("{'descr': ");
    append_dtype(header, type);
    append_shape(g_string_append(header, ", 'fortran_order': False, 'shape': "), shape);
    g_string_append(header, ", }");

    /* Version 3 has room for a long header, and takes it as UTF-8. */
    bool is_plain = header->len < UINT16_MAX - DATA_ALIGNMENT && g_str_is_ascii(header->str);
    unsigned char lead[MAGIC_SIZE + 6] = MAGIC;
    size_t lead_size = is_plain ? sizeof lead - 2 : sizeof lead;
    while ((lead_size + header->len + 1) % DATA_ALIGNMENT)
        g_string_append_c(header, ' ');
    g_string_append_c(header, '\n');
    lead[MAGIC_SIZE] = is_plain ? 1 : 3;
    for (size_t i = 0; i < 4; i++)
        lead[MAGIC_SIZE + 2 + i] = (unsigned char)(header->len >> 8 * i);
    return g_string_prepend_len(header, (const char *)lead, (gssize)lead_size);
}

static int64_t npy_data_start(const Origin *array)
{
    g_autoptr(GString) header = npy_header(array->type, &array->shape);
    return (int64_t)header->len;
}

static bool npy_surround(const File *file, const Origin *array, GError **error)
{
    g_autoptr(GString) header = npy_header(array->type, &array->shape);
    return file_write(file, 0, header->str, header->len, error);
}

const Format npy_format = {
    .extensions = {".npy"},
    .name = "NumPy",
    .open = npy_open,
    .read = npy_read,
    .data_start = npy_data_start,
    .surround = npy_surround,
};
