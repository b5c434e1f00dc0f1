#include "io/print.h"

#include "base/number.h"

#include <string.h>

enum { MOST_SHOWN = 1000, EDGE = 3, LINE_WIDTH = 100 };

static void append_number(GString *out, Scalar scalar, const char *bytes, bool with_sign)
{
    char text[NUMBER_TEXT_SIZE];
    number_text(number_load(scalar, bytes), scalar, text);
    const char *shown = strcmp(text, "-nan") == 0 ? "nan" : text;
    if (with_sign && *shown != '-')
        g_string_append_c(out, '+');
    g_string_append(out, shown);
}

void append_cells(GString *out, Type type, const void *element, const char *separator)
{
    const char *bytes = element;
    if (type.kind == TYPE_RECORD) {
        for (const Field *field = type.record->fields; field < type.record->fields + type.record->field_count;
             field++) {
            for (int i = 0; i < field->count; i++) {
                g_string_append(out, i > 0 || field > type.record->fields ? separator : "");
                append_cells(out, field->type, bytes + field->offset + (size_t)i * type_size(field->type),
                             separator);
            }
        }
        return;
    }
    bool is_complex = type.kind == TYPE_COMPLEX;
    for (int i = 0; i < type_part_count(type); i++) {
        if (i > 0 && !is_complex)
            g_string_append(out, separator);
        append_number(out, type.scalar, bytes + type_part(type, i).offset, i > 0 && is_complex);
    }
    if (is_complex)
        g_string_append_c(out, 'j');
}

/* The array is walked twice: first to find the widest element, then to print. */
typedef struct {
    const Array *array;
    bool summarised;
    GString *out, *element;
    size_t width, line_start;
} Printer;

static void print_element(Printer *printer, const char *data)
{
    Type type = printer->array->type;
    bool is_tuple = type.kind == TYPE_RECORD || type.lanes > 1;
    g_string_assign(printer->element, is_tuple ? "(" : "");
    append_cells(printer->element, type, data, ", ");
    g_string_append(printer->element, is_tuple ? ")" : "");
    printer->width = MAX(printer->width, printer->element->len);
    g_string_append_printf(printer->out, "%*s", (int)printer->width, printer->element->str);
}

static void print_gap(Printer *printer, int axis)
{
    int below = printer->array->shape.rank - 1 - axis;
    if (below == 0 && printer->out->len - printer->line_start + printer->width < LINE_WIDTH) {
        g_string_append_c(printer->out, ' ');
        return;
    }
    g_string_append(printer->out, below > 1 ? "\n\n" : "\n");
    printer->line_start = printer->out->len;
    g_string_append_printf(printer->out, "%*s", axis + 1, "");
}

static void print_axis(Printer *printer, int axis, const char *data, size_t bytes)
{
    if (axis == printer->array->shape.rank) {
        print_element(printer, data);
        return;
    }
    size_t length = (size_t)printer->array->shape.dims[axis];
    g_string_append_c(printer->out, '[');
    for (size_t i = 0; i < length; i++) {
        if (i > 0)
            print_gap(printer, axis);
        if (printer->summarised && i == EDGE && length > (size_t)2 * EDGE) {
            g_string_append(printer->out, "...");
            i = length - EDGE - 1;
        } else {
            print_axis(printer, axis + 1, data + i * (bytes / length), bytes / length);
        }
    }
    g_string_append_c(printer->out, ']');
}

char *array_text(const Array *array)
{
    if (shape_count(&array->shape) == 0)
        return g_strdup("[]");
    g_autoptr(GString) element = g_string_new(NULL);
    Printer printer = {array, shape_count(&array->shape) > MOST_SHOWN, g_string_new(NULL), element};
    for (int pass = 0; pass < 2; pass++) {
        g_string_truncate(printer.out, 0);
        printer.line_start = 0;
        print_axis(&printer, 0, array->data, array_bytes(array));
    }
    return g_string_free(printer.out, FALSE);
}
