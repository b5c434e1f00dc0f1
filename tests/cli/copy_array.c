/* Copies an array from one file to another through engine/io, so that tests of formats need no device.
 *
 * copy_array FROM TO [--type T] [--shape 3,-1] [--channels N] [--axis A --lo I --hi J] [--step S] [--ragged]
 *                    [--boxes SIDE] [--stack] [--time RUNS]
 * A TO of "-" prints the array. The type "Body" is a record. --time first prints the milliseconds of each of
 * that many readings, for the benchmarks. */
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

static Array *read_box(Reader *reader, int axis, Span span, int64_t step, GError **error)
{
    Shape shape = *reader_shape(reader);
    Span box[MAX_RANK];
    int64_t steps[MAX_RANK];
    for (int i = 0; i < shape.rank; i++) {
        box[i] = i == axis ? span : (Span){0, shape.dims[i]};
        shape.dims[i] = ceil_div(box[i].hi - box[i].lo, steps[i] = step);
    }
    g_autoptr(Array) array = array_new(reader_type(reader), &shape, error);
    return array && reader_read_box(reader, box, steps, array->data, error) ? g_steal_pointer(&array) : NULL;
}

/* Box by box, from the last to the first. */
static bool copy_boxes(Reader *reader, const char *path, int side, const char *draft, GError **error)
{
    Array form = {reader_type(reader), *reader_shape(reader), .calibration = reader_calibration(reader)};
    g_autoptr(ArrayWriter) writer = array_writer_open(path, &form, draft, error);
    int64_t boxes = 1;
    for (int axis = 0; axis < form.shape.rank; axis++)
        boxes *= ceil_div(form.shape.dims[axis], side);
    while (writer && boxes-- > 0) {
        Span box[MAX_RANK];
        int64_t rest = boxes;
        for (int axis = 0; axis < form.shape.rank; rest /= ceil_div(form.shape.dims[axis++], side)) {
            int64_t lo = rest % ceil_div(form.shape.dims[axis], side) * side;
            box[axis] = (Span){lo, MIN(lo + side, form.shape.dims[axis])};
        }
        g_autofree void *data = g_malloc((size_t)box_count(form.shape.rank, box) * type_size(form.type));
        if (!reader_read_box(reader, box, NULL, data, error) || !array_writer_put(writer, box, data, error))
            return false;
    }
    return writer && array_writer_commit(writer, error);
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
    int axis = -1, ragged = 0, stack = 0, side = 0, runs = 0, step = 1;
    const GOptionEntry entries[] = {
        {"type", .arg = G_OPTION_ARG_STRING, &type},
        {"shape", .arg = G_OPTION_ARG_STRING, &shape},
        {"axis", .arg = G_OPTION_ARG_INT, &axis},
        {"channels", .arg = G_OPTION_ARG_INT, &declared.channels},
        {"lo", .arg = G_OPTION_ARG_INT64, &span.lo},
        {"hi", .arg = G_OPTION_ARG_INT64, &span.hi},
        {"ragged", .arg = G_OPTION_ARG_NONE, &ragged},
        {"stack", .arg = G_OPTION_ARG_NONE, &stack},
        {"boxes", .arg = G_OPTION_ARG_INT, &side},
        {"step", .arg = G_OPTION_ARG_INT, &step},
        {"time", .arg = G_OPTION_ARG_INT, &runs},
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

    for (int run = 0; run < runs; run++) {
        int64_t start = g_get_monotonic_time();
        array_free(array_read(argv[1], &declared, NULL));
        printf("%f\n", (double)(g_get_monotonic_time() - start) / 1e3);
    }
    if (ragged)
        return copy_ragged(argv[1], argv[2], &declared, error);
    g_autoptr(Reader) reader = reader_open(argv[1], &declared, error);
    if (!reader || stack || side)
        return reader && copy_boxes(reader, argv[2], side ? side : 3, stack ? "draft" : NULL, error);
    g_autoptr(Array) array = axis < 0 && step == 1 ? array_read(argv[1], &declared, error)
                                                   : read_box(reader, axis, span, step, error);
    if (!array)
        return false;
    array->calibration = reader_calibration(reader);
    if (!g_str_equal(argv[2], "-"))
        return array_write(array, argv[2], error);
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
