/* Copies an array from one file to another through engine/io, so that tests of formats need no device.
 *
 * copy_array FROM TO [--type T] [--shape 3,-1] [--channels N] [--axis A --lo I --hi J] [--ragged] [--stack]
 * A TO of "-" prints the array. The type "Body" is a record. */
#include "io/print.h"
#include "io/read.h"
#include "io/write.h"

#include <locale.h>
#include <stdio.h>

static Type parse_type(const char *name)
{
    static Field fields[4];
    static Record body = {"Body", fields, G_N_ELEMENTS(fields)};
    if (g_strcmp0(name, body.name) != 0)
        return type_parse(name ? name : "");
    fields[0] = (Field){"id", type_parse("uchar"), 1};
    fields[1] = (Field){"mass", type_parse("double"), 1};
    fields[2] = (Field){"pos", type_parse("float3"), 1};
    fields[3] = (Field){"tags", type_parse("short"), 2};
    record_lay_out(&body);
    return (Type){.kind = TYPE_RECORD, .record = &body};
}

static Array *read_span(const char *path, const Declared *declared, int axis, Span span, GError **error)
{
    g_autoptr(Reader) reader = reader_open(path, declared, error);
    if (!reader)
        return NULL;
    Shape shape = *reader_shape(reader);
    shape.dims[axis] = span.hi - span.lo;
    g_autoptr(Array) array = array_new(reader_type(reader), &shape, error);
    return array && reader_read_span(reader, axis, span, array->data, error) ? g_steal_pointer(&array) : NULL;
}

static bool write_backwards(const Array *array, const char *path, GError **error)
{
    g_autoptr(Stack) stack = stack_open(path, "draft", array->type, &array->shape, error);
    size_t slice = array_bytes(array) / (size_t)array->shape.dims[0];
    for (int64_t i = array->shape.dims[0]; stack && i-- > 0;)
        if (!stack_write(stack, (Span){i, i + 1}, (char *)array->data + (size_t)i * slice, error))
            return false;
    return stack && stack_commit(stack, error);
}

static bool copy_ragged(const char *from, const char *to, const Declared *declared, GError **error)
{
    g_autoptr(Ragged) ragged = ragged_read(from, declared, error);
    return ragged && array_write(ragged->values, to, error) &&
           array_write(ragged->offsets, "offsets.npy", error) &&
           array_write(ragged->shapes, "shapes.npy", error);
}

static bool copy(int argc, char **argv, GError **error)
{
    g_autofree char *type = NULL, *shape = NULL;
    Declared declared = {0};
    Span span = {0};
    int axis = -1, ragged = 0, stack = 0;
    const GOptionEntry entries[] = {
        {"type", .arg = G_OPTION_ARG_STRING, &type},
        {"shape", .arg = G_OPTION_ARG_STRING, &shape},
        {"axis", .arg = G_OPTION_ARG_INT, &axis},
        {"channels", .arg = G_OPTION_ARG_INT, &declared.channels},
        {"lo", .arg = G_OPTION_ARG_INT64, &span.lo},
        {"hi", .arg = G_OPTION_ARG_INT64, &span.hi},
        {"ragged", .arg = G_OPTION_ARG_NONE, &ragged},
        {"stack", .arg = G_OPTION_ARG_NONE, &stack},
        {NULL},
    };
    g_autoptr(GOptionContext) options = g_option_context_new("FROM TO");
    g_option_context_add_main_entries(options, entries, NULL);
    if (!g_option_context_parse(options, &argc, &argv, error) || argc != 3)
        return fail(error, ERROR_USAGE, "expected FROM TO");
    declared.type = parse_type(type);
    declared.has_shape = shape != NULL;
    g_auto(GStrv) dims = g_strsplit(shape ? shape : "", ",", MAX_RANK);
    for (char **dim = dims; *dim; dim++)
        declared.shape.dims[declared.shape.rank++] = g_ascii_strtoll(*dim, NULL, 10);

    if (ragged)
        return copy_ragged(argv[1], argv[2], &declared, error);
    g_autoptr(Array) array =
        axis < 0 ? array_read(argv[1], &declared, error) : read_span(argv[1], &declared, axis, span, error);
    if (!array || !g_str_equal(argv[2], "-"))
        return array && (stack ? write_backwards : array_write)(array, argv[2], error);
    g_autofree char *text = array_text(array);
    return puts(text) >= 0;
}

int main(int argc, char **argv)
{
    setlocale(LC_ALL, "");
    g_autoptr(GError) error = NULL;
    if (copy(argc, argv, &error))
        return 0;
    fprintf(stderr, "%s\n", error->message);
    return error->code == ERROR_USAGE ? 2 : 1;
}
