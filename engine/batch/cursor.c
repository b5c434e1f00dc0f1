#include "batch/cursor.h"

#include "batch/digest.h"
#include "io/format.h"
#include "io/rearrange.h"

#include <stdlib.h>
#include <string.h>

/* One thread's state for one feed. */
typedef struct {
    Link *link;  /* the item's file */
    char *block; /* the part of the stack that keeps `held` of its axis */
    Span held;
} Place;

struct Cursor {
    const Inputs *inputs;
    Place *places;
    Bindings *bindings;
    GString *form;
    uint64_t params;
};

Cursor *cursor_new(const Inputs *inputs)
{
    Cursor *cursor = g_new(Cursor, 1);
    *cursor = (Cursor){inputs, g_new0(Place, inputs->feeds->len), .form = g_string_new(NULL)};
    FOR_EACH (const Feed, feed, inputs->feeds)
        cursor->places[feed->id].link = link_new(feed->link->name, true);
    return cursor;
}

void cursor_free(Cursor *cursor)
{
    for (guint i = 0; i < cursor->inputs->feeds->len; i++) {
        link_free(cursor->places[i].link);
        free(cursor->places[i].block);
    }
    g_free(cursor->places);
    g_clear_pointer(&cursor->bindings, bindings_free);
    g_string_free(cursor->form, TRUE);
    g_free(cursor);
}

static void append_form(GString *form, Type type, const Shape *shape)
{
    g_autofree char *text = shape_text(shape);
    g_string_append(g_string_append(form, type_name(type)), text);
}

static bool describe(Cursor *cursor, const Feed *feed, GError **error)
{
    Link *link = cursor->places[feed->id].link;
    if (!link_describe(link, cursor->inputs->document, cursor->bindings, error))
        return false;
    Type type = link->ragged ? link->ragged->values->type : reader_type(link->reader);
    /* The graph would borrow such a type from a file that is closed when its item is over. */
    if (type.kind == TYPE_RECORD && link->declared.type.kind == TYPE_UNKNOWN)
        return fail(error, ERROR_GRAPH, "%s: holds records\ndeclare a <struct> as the type of input '%s'",
                    link->path, link->name);
    append_form(cursor->form, type, link->ragged ? &link->ragged->values->shape : reader_shape(link->reader));
    if (link->ragged)
        append_form(cursor->form, link->ragged->shapes->type, &link->ragged->shapes->shape);
    return true;
}

/* A .raw file goes last, because it may need the sizes in the others. */
static bool open_files(Cursor *cursor, GError **error)
{
    for (int raw = 0; raw < 2; raw++)
        FOR_EACH (const Feed, feed, cursor->inputs->feeds)
            if (feed->kind == FEED_EACH &&
                path_has_extension(cursor->places[feed->id].link->path, ".raw") == raw &&
                !describe(cursor, feed, error))
                return false;
    return true;
}

static void bind_values(Cursor *cursor, int64_t index)
{
    const Items *items = cursor->inputs->items;
    g_clear_pointer(&cursor->bindings, bindings_free);
    cursor->bindings = bindings_copy(cursor->inputs->bindings);
    g_string_truncate(cursor->form, 0);
    FOR_EACH (const Column, column, items->values) {
        g_autofree char *text = items_text(items, column, index);
        if (text) {
            bindings_set_value(cursor->bindings, column->name, text);
            g_string_append_printf(cursor->form, "%s=%s\n", column->name, text);
        }
    }
    cursor->params = digest_value(cursor->form);
}

bool cursor_open(Cursor *cursor, int64_t index, Receipt *receipt, GError **error)
{
    const Inputs *inputs = cursor->inputs;
    const Items *items = inputs->items;
    if (!inputs->uniform || !cursor->bindings)
        bind_values(cursor, index);
    receipt->params = cursor->params;
    receipt->inputs = inputs->digest + (inputs->first_stack ? (uint64_t)items_row(items, index) : 0);
    if (inputs->uniform)
        return true;

    /* The files are looked at before they are read, so a change in between is found by the next resume. */
    g_autoptr(Digest) files = digest_new();
    digest_add_number(files, receipt->inputs);
    FOR_EACH (const Feed, feed, inputs->feeds) {
        Link *link = cursor->places[feed->id].link;
        if (feed->kind == FEED_EACH) {
            link_reset(link);
            link->path = items_text(items, feed->column, index);
            digest_add_input(files, link->path);
        }
    }
    receipt->inputs = digest_value(files);
    return open_files(cursor, error);
}

const Bindings *cursor_bindings(const Cursor *cursor)
{
    return cursor->bindings;
}

const char *cursor_form(const Cursor *cursor)
{
    return cursor->form->str;
}

bool cursor_read(Cursor *cursor, const Feed *feed, const Buffer *buffer, void *into, GError **error)
{
    const Link *link = cursor->places[feed->id].link;
    if (!link->ragged)
        return reader_read(link->reader, into, error);
    const Array *part = link_ragged_part(link, buffer->name);
    memcpy(into, part->data, array_bytes(part));
    return true;
}

Calibration cursor_calibration(const Cursor *cursor, const Buffer *output, const Shape *shape)
{
    g_autofree Calibrated *inputs = g_new(Calibrated, cursor->inputs->feeds->len);
    const Calibrated *like = NULL;
    size_t count = 0;
    FOR_EACH (const Feed, feed, cursor->inputs->feeds) {
        const Reader *reader = (feed->kind == FEED_EACH ? cursor->places[feed->id].link : feed->link)->reader;
        if (!reader)
            continue;
        Calibrated *input = &inputs[count++];
        *input = (Calibrated){shape_with_lanes(reader_shape(reader), reader_type(reader)),
                              *reader_calibration(reader)};
        if (feed->kind == FEED_SLICED)
            *input = (Calibrated){shape_without_axis(&input->shape, feed->axis),
                                  calibration_without_axis(&input->calibration, feed->axis)};
        like = g_strcmp0(output->like, feed->link->name) == 0 ? input : like;
    }
    Shape stored = shape_with_lanes(shape, output->type);
    return calibration_pass(&stored, inputs, count, like);
}

AxisScale cursor_frames_axis(const Cursor *cursor, const char *like)
{
    AxisScale found = {.source = -1};
    FOR_EACH (const Feed, feed, cursor->inputs->feeds) {
        const Calibration *stack = feed->kind == FEED_SLICED ? reader_calibration(feed->link->reader) : NULL;
        if (!stack || stack->rank == 0)
            continue;
        const AxisScale *axis = &stack->axes[feed->axis];
        if (g_strcmp0(like, feed->link->name) == 0)
            return *axis;
        if (!*found.name && found.step == 0)
            axis_describe(&found, axis->name, axis->step, axis->unit);
    }
    return found;
}

bool cursor_read_slices(Cursor *cursor, const Feed *feed, Span items, int64_t item_limit, void *into,
                        GError **error)
{
    const Inputs *inputs = cursor->inputs;
    Reader *reader = feed->link->reader;
    /* Only items without sweeps come several at a time. */
    Span span = {items_row(inputs->items, items.lo), items_row(inputs->items, items.hi - 1) + 1};
    int64_t limit = ceil_div(item_limit, inputs->items->combinations);
    if (!reader_scatters(reader, feed->axis) || (inputs->block == 1 && span.hi - span.lo == 1))
        return reader_read_span(reader, feed->axis, span, into, error);

    Place *place = &cursor->places[feed->id];
    size_t bytes = feed_slice_bytes(feed), runs = 1;
    for (int axis = 0; axis < feed->axis; axis++)
        runs *= (size_t)MAX(reader_shape(reader)->dims[axis], 1);
    if (!place->block && !(place->block = pages_new((size_t)inputs->block * bytes, error)))
        return false;
    for (int64_t index = span.lo; index < span.hi; index++) {
        if (index < place->held.lo || index >= place->held.hi) {
            Span wanted = {index, MIN(index + inputs->block, MAX(limit, span.hi))};
            place->held = (Span){0};
            if (!reader_read_span(reader, feed->axis, wanted, place->block, error))
                return false;
            place->held = wanted;
        }
        size_t run = bytes / runs;
        rearrange_strided(place->block + (size_t)(index - place->held.lo) * run,
                          (size_t)(place->held.hi - place->held.lo) * run,
                          (char *)into + (size_t)(index - span.lo) * bytes, run, run, runs);
    }
    return true;
}
