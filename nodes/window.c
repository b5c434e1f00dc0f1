#include "window.h"

#include "infer.h"
#include "launch.h"

#include <inttypes.h>

enum { BLOCK_PACKS = 8, LEAST_PACK_BYTES = 16, CACHE_LINE = 64 };

const char *const border_choices[] = {"clamp", "zero", "wrap", "reflect", "mirror", NULL};

Border border_of(const AttributeValue *value)
{
    return (Border)(BORDER_CLAMP + value->choice);
}

static const char *read_at(Steps *steps, const Window *window, int64_t place, int rank)
{
    int64_t offsets[MAX_RANK] = {0};
    unravel(&window->size, place, offsets);
    for (int axis = 0; axis < window->size.rank; axis++)
        offsets[axis] -= window->before[axis];
    return rank ? TEXT(steps, "a[%s]", shifted_subscripts(steps, rank, offsets)) : "a";
}

const char *window_read(Steps *steps, const Window *window, int64_t place)
{
    return read_at(steps, window, place, window->size.rank);
}

const char *window_read_at(Steps *steps, const Window *window, const char *place)
{
    const char *terms[MAX_RANK] = {0};
    for (int axis = 0; axis < window->size.rank; axis++) {
        Lines lines = lines_along(&window->size, axis);
        terms[axis] = TEXT(steps, "i%d + %s // %" PRId64 " %% %" PRId64 " - %" PRId64, axis, place,
                           lines.inner, lines.length, window->before[axis]);
    }
    return window->size.rank ? TEXT(steps, "a[%s]", subscripts(steps, window->size.rank, terms)) : "a";
}

void divide_by_window(const Builtin *node, int in, int out, const Window *window, Division *division)
{
    divide_like(node, in, division, 2 * (double)shape_count(&window->size));
    follow_domain(node, out, division);
    /* The longer reach on both sides, since a reflection at one end looks as far the other way. */
    for (int axis = 0; axis < window->size.rank; axis++)
        division->before[axis] = division->after[axis] = window->size.dims[axis] / 2;
    division->wraps = window->border == BORDER_WRAP;
}

static Region offsets_in(Steps *steps, const Window *window, const Shape *padded)
{
    int64_t count = shape_count(&window->size);
    g_autofree int64_t *offsets = g_new0(int64_t, (size_t)count);
    for (int64_t place = 0; place < count; place++) {
        int64_t position[MAX_RANK] = {0};
        unravel(&window->size, place, position);
        for (int axis = 0; axis < padded->rank; axis++)
            offsets[place] = offsets[place] * padded->dims[axis] + position[axis];
    }
    return new_table(steps, "offsets", SCALAR_LONG, count, offsets);
}

static int pack_width(const Steps *steps, Scalar scalar)
{
    return steps->target->cpu ? MAX(steps->target->vector_bytes, LEAST_PACK_BYTES) / (int)scalar_size(scalar)
                              : 1;
}

int64_t block_length(const Steps *steps, Scalar scalar)
{
    return BLOCK_PACKS * group_size(steps) * pack_width(steps, scalar);
}

Slide begin_slide(Steps *steps, const Window *window, Region in, Scalar scalar, const char *value,
                  int64_t slack)
{
    Slide slide = {.shape = region_shape(&in)};
    Shape padded = slide.shape;
    for (int axis = 0; axis < window->size.rank; axis++)
        padded.dims[axis] += window->size.dims[axis] - 1;
    /* Long rows start on a cache line, so that reads straight above one another are all aligned. */
    int64_t *row = &padded.dims[padded.rank - 1], line = CACHE_LINE / (int64_t)scalar_size(scalar);
    *row = *row > 8 * line ? round_up(*row, line) : *row;
    slide.offsets = offsets_in(steps, window, &padded);
    slide.length = shape_count(&padded) - slide_offset(&slide, region_count(&slide.offsets) - 1);

    int first = 0;
    while (padded.dims[first] == 1 && first < padded.rank - 1)
        first++;
    padded.dims[first] += ceil_div(slack, lines_along(&padded, first).inner);
    slide.padded = new_array(steps, "padded", type_of(scalar), &padded);
    add_indexed(steps, slide.padded, window->border,
                TEXT(steps, "x = %s; %s", read_at(steps, window, 0, in.rank), value),
                NAMES(array_named("a", in)));
    return slide;
}

int64_t slide_offset(const Slide *slide, int64_t place)
{
    return ((const int64_t *)slide->offsets.buffer->data)[place];
}

const Program *slide_program(Steps *steps, const Slide *slide, const char *file, const char *const *defines)
{
    Scalar scalar = slide->padded.buffer->type.scalar;
    const char *const *own = DEFINES("T", scalar_name(scalar), "PACKS", number_word(steps, BLOCK_PACKS),
                                     "WIDTH", number_word(steps, pack_width(steps, scalar)));
    return load_program(steps, TEXT(steps, "window %s", file), joined_defines(steps, own, defines));
}

int64_t slide_groups(const Steps *steps, const Slide *slide, int64_t step)
{
    int64_t tasks = ceil_div(slide->length, step);
    return steps->target->cpu ? groups_for(steps, tasks, step * region_count(&slide->offsets)) : tasks;
}

Region new_slide_array(Steps *steps, const Slide *slide)
{
    return new_array(steps, "slid", slide->padded.buffer->type, &slide->padded.buffer->shape);
}

Region slide_result(Steps *steps, const Slide *slide, Region array)
{
    for (int axis = 0; axis < array.rank; axis++)
        array = region_slice(steps->arena, &array, axis, 0, slide->shape.dims[axis]);
    return array;
}
