/* Names that end in @spacing or @rate, whose array is a part of the calibration of the rest of the name. */
#include "io/fitted.h"

#include <math.h>
#include <string.h>

static bool fail_unknown(const Origin *origin, const char *what, const char *example, GError **error)
{
    return file_fail(&origin->file, error, "does not give %s\nbind the numbers themselves, such as %s", what,
                     example);
}

/* In micrometres or seconds. The conversion of units leaves noise in the last digits, which is rounded
 * off. */
static double spacing_of(const AxisScale *axis)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return g_ascii_strtod(
        g_ascii_formatd(text, sizeof text, "%.15g", fabs(1e6 * axis_metres(axis) + axis_seconds(axis))),
        NULL);
}

static bool open_query(Origin *origin, GError **error)
{
    g_auto(Fitted) file = {0};
    double *values = origin->decoded = pages_new(MAX_RANK * sizeof *values, error);
    if (!values || !fitted_open(&file, origin->part, &(Declared){0}, error))
        return false;
    origin->type = type_of(SCALAR_DOUBLE);
    const AxisScale *axes = file.calibration.axes;
    if (g_str_equal(origin->query, "rate")) {
        const AxisScale *time = axes;
        while (time + 1 < axes + file.shape.rank && axis_seconds(time) == 0)
            time++;
        AxisScale rate = {.unit = "s", .step = axis_seconds(time) != 0 ? 1 / axis_seconds(time) : 0};
        *values = spacing_of(&rate);
        return *values != 0 || fail_unknown(origin, "a sample rate", "48000", error);
    }
    origin->shape = (Shape){1};
    for (int axis = 0; axis < file.shape.rank; axis++) {
        char letter = axis_letter(&axes[axis]);
        if (letter == 'C' || letter == 'S' || (axis == file.shape.rank - 1 && fitted_ends_in_colour(&file)))
            continue;
        if ((values[origin->shape.dims[0]++] = spacing_of(&axes[axis])) == 0)
            return fail_unknown(
                origin, arena_printf(origin->arena, "the spacing of axis %d as a length or a time", axis),
                "2,0.5,0.5", error);
    }
    return true;
}

const Format query_format = {.name = "calibration", .open = open_query};
