#include "fuzz.h"

#include "io/file.h"
#include "io/print.h"
#include "io/write.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST_ARRAY = 1 << 20 };

static char *folder;

void fuzz_abort(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: %s does not hold; the input is in %s\n", file, line, condition, fuzz_folder());
    abort();
}

static void remove_folder(void)
{
    remove_tree(folder);
}

const char *fuzz_folder(void)
{
    if (!folder && (folder = g_dir_make_tmp("cldag-fuzz-XXXXXX", NULL)))
        atexit(remove_folder);
    return folder;
}

char *fuzz_save(const char *name, const void *data, size_t size)
{
    char *path = g_build_filename(fuzz_folder(), name, NULL);
    unlink(path);
    REQUIRE(file_save(path, data, size, NULL));
    return path;
}

/* As text, which leaves out padding and the payloads of NaNs. */
static bool same_elements(Type type, const void *a, const void *b)
{
    g_autoptr(GString) x = g_string_new(NULL), y = g_string_new(NULL);
    append_cells(x, type, a, ",");
    append_cells(y, type, b, ",");
    return g_string_equal(x, y);
}

static void check_last_slices(Reader *reader, const Array *whole, int axes)
{
    size_t size = type_size(whole->type);
    for (int axis = 0; axis < axes; axis++) {
        Shape shape = shape_without_axis(&whole->shape, axis);
        g_autoptr(Array) slice = array_new(whole->type, &shape, NULL);
        int64_t length = whole->shape.dims[axis];
        REQUIRE(reader_read_span(reader, axis, (Span){length - 1, length}, slice->data, NULL));
        REQUIRE(same_elements(whole->type, (char *)slice->data + array_bytes(slice) - size,
                              (char *)whole->data + array_bytes(whole) - size));
    }
}

static void check_copy(const Array *whole, const char *name)
{
    g_autofree char *path = g_build_filename(fuzz_folder(), name, NULL);
    unlink(path);
    REQUIRE(array_write(whole, path, NULL));
    g_autoptr(Array) again = array_read(path, &(Declared){whole->type, true, whole->shape}, NULL);
    REQUIRE(again && shape_equal(&again->shape, &whole->shape));
    for (size_t at = 0; at < MIN(array_bytes(whole), 4096); at += type_size(whole->type))
        REQUIRE(same_elements(whole->type, (char *)whole->data + at, (char *)again->data + at));
}

void fuzz_array_file(const char *path, const Declared *declared, const char *copy)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Reader) reader = reader_open(path, declared, &error);
    if (reader && (size_t)shape_count(reader_shape(reader)) * type_size(reader_type(reader)) > LARGEST_ARRAY)
        return;
    g_autoptr(Array) whole = reader ? array_new(reader_type(reader), reader_shape(reader), NULL) : NULL;
    if (!reader || !reader_read(reader, whole->data, &error)) {
        REQUIRE(error && g_str_has_prefix(error->message, path));
    } else if (array_bytes(whole) > 0) {
        check_last_slices(reader, whole, whole->shape.rank);
        whole->calibration = reader_calibration(reader);
        check_copy(whole, copy);
    }
}
