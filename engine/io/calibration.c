#include "io/calibration.h"

#include <glib.h>
#include <math.h>
#include <string.h>

enum { MOST_CHANNELS = 4 };

static void set_label(char *label, const char *text)
{
    bool fits = text && strlen(text) < LABEL_SIZE && g_utf8_validate(text, -1, NULL);
    memmove(label, fits ? text : "", fits ? strlen(text) + 1 : 1);
}

void axis_describe(AxisScale *axis, const char *name, double step, const char *unit)
{
    set_label(axis->name, name);
    axis->step = isfinite(step) ? step : 0;
    set_label(axis->unit, axis->step != 0 ? unit : NULL);
}

char axis_letter(const AxisScale *axis)
{
    if (g_ascii_strcasecmp(axis->name, "time") == 0 || g_ascii_strcasecmp(axis->name, "channel") == 0 ||
        (strlen(axis->name) == 1 && strchr("TZCYXS", g_ascii_toupper(*axis->name))))
        return g_ascii_toupper(*axis->name);
    return 0;
}

typedef struct {
    const char *spellings; /* each between spaces */
    double size;
} Unit;

static double step_in(const AxisScale *axis, const Unit *units)
{
    g_autofree char *word = g_strconcat(" ", axis->unit, " ", NULL);
    for (; units->spellings; units++)
        if (strstr(units->spellings, word))
            return axis->step * units->size;
    return 0;
}

double axis_metres(const AxisScale *axis)
{
    static const Unit lengths[] = {
        {" km kilometer ", 1e3},   {" m meter metre ", 1},
        {" in inch ", 0.0254},     {" cm centimeter ", 1e-2},
        {" mm millimeter ", 1e-3}, {" um \u00b5m \u03bcm micron microns micrometer micrometre ", 1e-6},
        {" nm nanometer ", 1e-9},  {" \u00c5 \u212b angstrom Angstrom ", 1e-10},
        {" pm picometer ", 1e-12}, {NULL}};
    return step_in(axis, lengths);
}

double axis_seconds(const AxisScale *axis)
{
    static const Unit times[] = {{" h hour ", 3600},
                                 {" min minute ", 60},
                                 {" s sec second seconds ", 1},
                                 {" ms msec millisecond ", 1e-3},
                                 {" us \u00b5s \u03bcs microsecond ", 1e-6},
                                 {" ns nanosecond ", 1e-9},
                                 {NULL}};
    return step_in(axis, times);
}

static bool has_steps(const Calibration *calibration)
{
    for (int axis = 0; axis < calibration->rank; axis++)
        if (calibration->axes[axis].step != 0)
            return true;
    return false;
}

bool attribute_is_local(const char *name)
{
    static const char *const names[] = {"axis_steps",
                                        "axis_units",
                                        "axis_positions",
                                        "element_size_um",
                                        "DIMENSION_LABELS",
                                        "DIMENSION_LIST",
                                        "REFERENCE_LIST",
                                        "CLASS",
                                        "NAME",
                                        "target",
                                        "scale_factor",
                                        "add_offset",
                                        "missing_value",
                                        NULL};
    return *name == '_' || g_strv_contains(names, name);
}

void calibration_keep(Calibration *calibration)
{
    calibration->cards = g_strdup(calibration->cards);
    calibration->attributes = g_strdup(calibration->attributes);
}

void calibration_release(Calibration *calibration)
{
    g_free((char *)calibration->cards);
    g_free((char *)calibration->attributes);
}

bool calibration_is_empty(const Calibration *calibration)
{
    for (int axis = 0; axis < calibration->rank; axis++)
        if (*calibration->axes[axis].name)
            return false;
    return !has_steps(calibration) && !calibration->orientation && !calibration->cards &&
           !calibration->attributes;
}

Calibration calibration_with_axis(const Calibration *calibration, int axis)
{
    Calibration stack = *calibration;
    if (axis > stack.rank || stack.rank == 0 || stack.rank == MAX_RANK)
        return (Calibration){0};
    memmove(stack.axes + axis + 1, stack.axes + axis, (size_t)(stack.rank++ - axis) * sizeof *stack.axes);
    stack.axes[axis] = (AxisScale){.source = -1};
    return stack;
}

Calibration calibration_without_axis(const Calibration *calibration, int axis)
{
    Calibration slice = *calibration;
    if (axis >= slice.rank)
        return (Calibration){0};
    char letter = axis_letter(&slice.axes[axis]);
    if (letter == 'X' || letter == 'Y')
        slice.orientation = 0;
    memmove(slice.axes + axis, slice.axes + axis + 1, (size_t)(--slice.rank - axis) * sizeof *slice.axes);
    slice.axes[slice.rank] = (AxisScale){0};
    return slice;
}

/* Whether two shapes are the same but for a last axis of channels. */
static bool differ_in_channels(const Shape *a, const Shape *b)
{
    for (int kept = MAX(MAX(a->rank, b->rank) - 1, 1), axis = 0; kept <= MIN(a->rank, b->rank); axis++) {
        if (axis == kept)
            return (a->rank == kept || a->dims[kept] <= MOST_CHANNELS) &&
                   (b->rank == kept || b->dims[kept] <= MOST_CHANNELS);
        if (a->dims[axis] != b->dims[axis])
            break;
    }
    return false;
}

/* Gives the calibration the output's axes. One that is lost is that of the channels, or the one that the
 * lengths point to, or else the first. */
static Calibration fit_axes(const Calibrated *input, const Shape *output)
{
    Calibration fitted = input->calibration;
    Shape shape = input->shape;
    if (!shape_equal(&shape, output) && differ_in_channels(&shape, output)) {
        fitted.rank = output->rank;
        fitted.axes[MAX(shape.rank, output->rank) - 1] = (AxisScale){.source = -1};
        return fitted;
    }
    for (int axis = 0; fitted.rank > output->rank;) {
        bool is_kept = axis < output->rank && shape.dims[axis] == output->dims[axis];
        const int64_t *tail = shape.dims + axis + fitted.rank - output->rank;
        if (is_kept && memcmp(tail, output->dims + axis, (size_t)(output->rank - axis) * sizeof *tail) != 0) {
            axis++;
            continue;
        }
        int lost = fitted.rank == 2 && axis_seconds(&fitted.axes[0]) != 0 ? 1 : axis;
        fitted = calibration_without_axis(&fitted, lost);
        memmove(shape.dims + lost, shape.dims + lost + 1, (size_t)(fitted.rank - lost) * sizeof *shape.dims);
    }
    while (fitted.rank > 0 && fitted.rank < output->rank)
        fitted = calibration_with_axis(&fitted, fitted.rank == 1 && axis_seconds(&fitted.axes[0]) != 0);
    return fitted;
}

Calibration calibration_pass(const Shape *output, const Calibrated *inputs, size_t count,
                             const Calibrated *like)
{
    if (like)
        return fit_axes(like, output);
    const Calibrated *best = NULL;
    int best_score = 0;
    bool has_rate = false;
    for (const Calibrated *input = inputs; input < inputs + count; input++) {
        const Calibration *offered = &input->calibration;
        bool is_timed = offered->rank > 0 && axis_seconds(&offered->axes[0]) != 0;
        has_rate |= is_timed;
        /* A sound may have any number of channels. */
        bool lasts_as_long = is_timed && MAX(offered->rank, output->rank) <= 2 && output->rank > 0 &&
                             input->shape.dims[0] == output->dims[0];
        int match = shape_equal(&input->shape, output)
                        ? 2
                        : lasts_as_long || differ_in_channels(&input->shape, output);
        int score = match && !calibration_is_empty(offered) ? 2 * has_steps(offered) + match : 0;
        if (score > best_score) {
            best = input;
            best_score = score;
        }
    }
    Calibration passed = best ? fit_axes(best, output) : (Calibration){0};
    passed.cards = passed.attributes = NULL;
    passed.rate_is_unsure = has_rate && !best;
    for (int axis = 0; axis < passed.rank; axis++)
        passed.axes[axis].position = 0;
    return passed;
}
