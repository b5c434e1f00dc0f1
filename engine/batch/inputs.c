#include "batch/inputs.h"

#include "base/machine.h"
#include "batch/digest.h"
#include "batch/pipes.h"
#include "io/format.h"
#include "io/location.h"
#include "io/pattern.h"

#include <inttypes.h>
#include <string.h>

/* Of slices that are spread over the whole stack, each thread reads this much at once. */
enum { BLOCK_BYTES = 32 << 20, LEAST_BLOCKS = 8 };

size_t feed_slice_bytes(const Feed *feed)
{
    const Reader *reader = feed->link->reader;
    Shape slice = shape_without_axis(reader_shape(reader), feed->axis);
    return (size_t)shape_count(&slice) * type_size(reader_type(reader));
}

static bool count_frames(Inputs *inputs, const Feed *feed, GError **error)
{
    const char *path = feed->link->path;
    const Shape *shape = reader_shape(feed->link->reader);
    g_autofree char *text = shape_text(shape);
    if (feed->axis < 0 || feed->axis >= shape->rank)
        return fail(error, ERROR_USAGE, "%s has the shape %s, and so no axis %d", path, text,
                    feed->column->axis);
    Items *items = inputs->items;
    int64_t frames = shape->dims[feed->axis], before = items->count / items->combinations;
    if (frames == 0)
        return fail(error, ERROR_DATA, "%s has the shape %s, and so no frames", path, text);
    if (inputs->first_stack && frames != before)
        return fail(error, ERROR_USAGE, "%s has %" PRId64 " frames, but %s has %" PRId64, path, frames,
                    inputs->first_stack, before);
    if (frames >= ENDLESS / items->combinations)
        return fail(error, ERROR_USAGE, "%s has the shape %s, and so too many frames", path, text);
    items->count = frames * items->combinations;
    inputs->first_stack = inputs->first_stack ? inputs->first_stack : path;
    return true;
}

/* A file that has too few axes for the input's frames. */
static bool fail_for_rank(const Feed *feed, const InputForm *form, const Shape *shape, GError **error)
{
    g_autofree char *text = shape_text(shape);
    return fail(error, ERROR_USAGE,
                "%s has the shape %s, so its frames have %d axes, but input '%s' has %d\n"
                "--frames takes a stack with one axis more than the input; for an item a file, use --each",
                feed->link->path, text, shape->rank - 1, feed->link->name, form->shape.rank);
}

/* Blocks that end where compressed chunks do are decoded in place, with no copy kept for the next block. */
static int64_t best_block(const Feed *feed)
{
    const Reader *reader = feed->link->reader;
    int64_t fitting = (int64_t)(BLOCK_BYTES / MAX(feed_slice_bytes(feed), 1));
    int64_t block = MAX(MIN(fitting, reader_shape(reader)->dims[feed->axis] / LEAST_BLOCKS), 1);
    int64_t side = MAX(reader_chunk(reader).dims[feed->axis], 1);
    return side <= 2 * block ? MAX(block / side, 1) * side : block;
}

static bool open_stack(Inputs *inputs, Feed *feed, const InputForm *form, GError **error)
{
    Link *link = feed->link;
    int rank = form->shape.rank, given = feed->column->axis;
    int axis = given < 0 && form->ranked ? given + rank + 1 : given;
    bool has_shape = form->ranked && axis >= 0 && axis <= rank && rank < MAX_RANK;
    link->declared = (Declared){form->type, has_shape, .channels = form->channels, .joins_pages = true};
    if (has_shape)
        link->declared.shape = shape_with_axis(&form->shape, axis, ANY_LENGTH);
    if (!(link->reader = reader_open(link->path, &link->declared, error)))
        return false;

    const Shape *shape = reader_shape(link->reader);
    feed->axis = given < 0 ? given + shape->rank : given;
    if (!count_frames(inputs, feed, error))
        return false;
    if (form->ranked && shape->rank <= rank)
        return fail_for_rank(feed, form, shape, error);
    Shape slice = shape_without_axis(shape, feed->axis);
    g_autofree char *source = g_strdup_printf("each frame of %s", link->path);
    bindings_set_input(inputs->bindings, link->name, reader_type(link->reader), &slice, source);
    if (reader_scatters(link->reader, feed->axis))
        inputs->block = MIN(best_block(feed), inputs->block ? inputs->block : INT64_MAX);
    return true;
}

/* Raw frames say nothing of themselves. */
static bool describe_pipe(Inputs *inputs, const Feed *feed, const InputForm *form, GError **error)
{
    const char *name = feed->link->name;
    bool is_declared = form->type.kind && form->ranked, is_empty = false;
    for (int axis = 0; axis < form->shape.rank; axis++) {
        is_declared &= form->shape.dims[axis] != ANY_LENGTH;
        is_empty |= form->shape.dims[axis] == 0;
    }
    if (!is_declared || is_empty)
        return fail(error, ERROR_USAGE,
                    "input '%s' comes from a pipe, which does not say what a frame holds\n"
                    "declare its type and shape, and give each dimension a value above 0 (h=1080 w=1920)",
                    name);
    if (feed->column->axis != 0)
        return fail(error, ERROR_USAGE, "input '%s' comes from a pipe, whose frames lie along axis 0 only",
                    name);
    if (inputs->items->sweeps->len > 0)
        return fail(error, ERROR_USAGE, "--sweep needs each frame several times, but a pipe gives it once");
    FOR_EACH (const Feed, other, inputs->feeds)
        if (other != feed && other->kind == FEED_PIPED && g_str_equal(other->link->path, feed->link->path))
            return fail(error, ERROR_USAGE,
                        "'%s' and '%s' come from one pipe\ngive one of them a FIFO of its own",
                        other->link->name, name);
    bindings_set_input(inputs->bindings, name, form->type, &form->shape, NULL);
    return inputs->has_pipes = true;
}

/* Whether an item's own values, or the sizes in its other files, may decide how this file is read. */
static bool depends_on_item(const Inputs *inputs, const Column *column, const char *path)
{
    const char *type = column->declared->type;
    const Declaration *type_param = type ? document_find(inputs->document, type, NULL) : NULL;
    if (inputs->values_vary &&
        (type_param || (type && strchr(type, '{')) || path_has_extension(path, ".raw")))
        return true;
    InputForm form = {0};
    int unknown = 0;
    if (path_has_extension(path, ".raw") &&
        document_input_form(inputs->document, inputs->bindings, column->name, &form, NULL))
        for (int axis = 0; axis < form.shape.rank; axis++)
            unknown += form.shape.dims[axis] == ANY_LENGTH;
    return unknown > 1;
}

static FeedKind kind_of(const Inputs *inputs, const Column *column, const char *path)
{
    if (column->kind == COLUMN_FRAMES)
        return path_is_pipe(path) ? FEED_PIPED : FEED_SLICED;
    if (column->carried)
        return FEED_CARRIED;
    return !path || depends_on_item(inputs, column, path) ? FEED_EACH : FEED_SHARED;
}

static bool open_feed(Inputs *inputs, Feed *feed, Digest *files, GError **error)
{
    const Column *column = feed->column;
    g_autofree char *path = column_varies(column) ? NULL : items_text(inputs->items, column, 0);
    feed->kind = kind_of(inputs, column, path);
    if (feed->kind == FEED_EACH) {
        inputs->uniform = false;
        return true;
    }
    digest_add_input(files, path);
    feed->link->path = g_steal_pointer(&path);
    if (feed->kind == FEED_SHARED)
        return link_describe(feed->link, inputs->document, inputs->bindings, error);

    InputForm form;
    if (!document_input_form(inputs->document, inputs->bindings, column->name, &form, error))
        return false;
    if (form.ragged)
        return fail(error, ERROR_USAGE, "input '%s' is ragged, so it cannot take %s", column->name,
                    column->carried ? "--carry" : "--frames");
    return feed->kind == FEED_SLICED  ? open_stack(inputs, feed, &form, error)
           : feed->kind == FEED_PIPED ? describe_pipe(inputs, feed, &form, error)
                                      : link_describe(feed->link, inputs->document, inputs->bindings, error);
}

/* With a carry, each item depends on the files and values of those before it. */
static void digest_history(const Inputs *inputs, Digest *files)
{
    const Items *items = inputs->items;
    uint64_t history = items->is_watched ? g_random_int() : 0;
    for (int64_t i = 0; !inputs->uniform && !inputs->has_pipes && i < items->count; i++) {
        g_autoptr(Digest) item = digest_new();
        digest_add_number(item, history);
        FOR_EACH (const Column, column, items->columns) {
            g_autofree char *text =
                column->declared->kind == DECLARED_OUTPUT ? NULL : items_text(items, column, i);
            if (text && column->declared->kind == DECLARED_INPUT && column_varies(column))
                digest_add_input(item, text);
            else
                digest_add_text(item, text);
        }
        history = digest_value(item);
    }
    digest_add_number(files, history);
}

Inputs *inputs_new(const Document *document, Items *items, GError **error)
{
    Inputs *inputs = g_new(Inputs, 1);
    *inputs = (Inputs){document, items, g_ptr_array_new_with_free_func(g_free), bindings_new()};
    g_mutex_init(&inputs->loading);
    FOR_EACH (const Column, column, items->values) {
        inputs->values_vary |= column_varies(column);
        g_autofree char *text = column_varies(column) ? NULL : items_text(items, column, 0);
        if (text)
            bindings_set_value(inputs->bindings, column->name, text);
    }
    inputs->uniform = !inputs->values_vary;
    FOR_EACH (const Column, column, items->outputs)
        if (!document_find(document, column->name, NULL))
            bindings_expose(inputs->bindings, column->name);

    g_autoptr(Digest) files = digest_new();
    int usual_axis = items->leading ? items->leading->axis : 0;
    digest_add_number(files, (uint64_t)usual_axis);
    FOR_EACH (const Column, column, items->inputs) {
        Feed *feed = g_new(Feed, 1);
        *feed = (Feed){(int)column_at, .column = column, .link = link_new(column->name, true)};
        g_ptr_array_add(inputs->feeds, feed);
        digest_add_text(files, column->name);
        if (column->kind == COLUMN_FRAMES && column->axis != usual_axis)
            digest_add_number(files, (uint64_t)column->axis);
        if (column->carried)
            digest_add_text(files, column->carried);
        if (!open_feed(inputs, feed, files, error)) {
            inputs_free(inputs);
            return NULL;
        }
    }
    if (inputs->has_pipes && !inputs->first_stack)
        items->count = ENDLESS;
    if (items->has_carries)
        digest_history(inputs, files);
    inputs->digest = digest_value(files);
    return inputs;
}

void inputs_free(Inputs *inputs)
{
    if (!inputs)
        return;
    FOR_EACH (Feed, feed, inputs->feeds)
        link_free(feed->link);
    g_ptr_array_unref(inputs->feeds);
    bindings_free(inputs->bindings);
    g_mutex_clear(&inputs->loading);
    g_free(inputs);
}

/* Half is for decoded chunks, and half for the blocks of all threads. */
void inputs_limit_memory(Inputs *inputs, size_t bytes)
{
    size_t share = bytes / 2 / MAX(inputs->feeds->len, 1);
    FOR_EACH (const Feed, feed, inputs->feeds) {
        if (feed->kind != FEED_SLICED)
            continue;
        reader_limit_cache(feed->link->reader, share);
        size_t fitting = share / (size_t)(machine_cores(1) + 1) / MAX(feed_slice_bytes(feed), 1);
        inputs->block = MIN(inputs->block, (int64_t)MAX(fitting, 1));
    }
}

bool inputs_load(Inputs *inputs, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&inputs->loading);
    FOR_EACH (Feed, feed, inputs->feeds) {
        Link *link = feed->link;
        if ((feed->kind != FEED_SHARED && feed->kind != FEED_CARRIED) || !link->reader || link->own)
            continue;
        g_autoptr(Array) array = array_new(reader_type(link->reader), reader_shape(link->reader), error);
        if (!array || !reader_read(link->reader, array->data, error))
            return false;
        link->own = g_steal_pointer(&array);
    }
    return true;
}

char *inputs_path(const Inputs *inputs, const Feed *feed, int64_t index)
{
    if (feed->column->kind != COLUMN_FRAMES)
        return items_text(inputs->items, feed->column, index);
    const char *stack = feed->link->path;
    g_auto(Location) location = location_parse(stack);
    if (feed->kind == FEED_PIPED || location.slice || path_is_pattern(stack) ||
        path_has_extension(stack, ".raw"))
        return NULL;
    GString *path = g_string_append_c(g_string_new(stack), '[');
    for (int axis = 0; axis < feed->axis; axis++)
        g_string_append(path, ":, ");
    g_string_append_printf(path, "%" PRId64 "]", items_row(inputs->items, index));
    return g_string_free(path, FALSE);
}

const Feed *inputs_feed(const Inputs *inputs, const Buffer *buffer)
{
    size_t length = strcspn(buffer->name, ".");
    FOR_EACH (const Feed, feed, inputs->feeds)
        if (strlen(feed->link->name) == length && g_str_has_prefix(buffer->name, feed->link->name))
            return feed;
    return NULL;
}

void *feed_shared_data(const Feed *feed, const Buffer *buffer)
{
    return feed->link->ragged ? link_ragged_part(feed->link, buffer->name)->data : feed->link->own->data;
}
