#include "batch/inputs.h"

#include "batch/digest.h"
#include "io/format.h"

#include <inttypes.h>
#include <string.h>

/* Of slices that are spread over the whole stack, each thread reads this much at once. */
enum { BLOCK_BYTES = 32 << 20, LEAST_BLOCKS = 8 };

size_t inputs_slice_bytes(const Inputs *inputs, const Reader *reader)
{
    Shape slice = shape_without_axis(reader_shape(reader), inputs->axis);
    return (size_t)shape_count(&slice) * type_size(reader_type(reader));
}

static bool open_stack(Inputs *inputs, Link *link, GError **error)
{
    InputForm form;
    if (!document_input_form(inputs->document, inputs->bindings, link->name, &form, error))
        return false;
    if (form.ragged)
        return fail(error, ERROR_USAGE, "input '%s' is ragged, so it cannot take --frames", link->name);
    if (inputs->axis < 0 && form.ranked && inputs->axis + form.shape.rank + 1 >= 0)
        inputs->axis += form.shape.rank + 1;
    bool has_shape =
        form.ranked && inputs->axis >= 0 && inputs->axis <= form.shape.rank && form.shape.rank < MAX_RANK;
    link->declared = (Declared){form.type, has_shape, .channels = form.channels};
    if (has_shape)
        link->declared.shape = shape_with_axis(&form.shape, inputs->axis, ANY_LENGTH);
    link->reader = reader_open(link->path, &link->declared, error);
    if (!link->reader)
        return false;

    const Shape *shape = reader_shape(link->reader);
    g_autofree char *text = shape_text(shape);
    if (inputs->axis < 0 && inputs->axis + shape->rank >= 0)
        inputs->axis += shape->rank;
    if (inputs->axis < 0 || inputs->axis >= shape->rank)
        return fail(error, ERROR_USAGE, "%s has the shape %s, and so no axis %d", link->path, text,
                    inputs->axis);
    Items *items = inputs->items;
    if (shape->dims[inputs->axis] == 0)
        return fail(error, ERROR_DATA, "%s has the shape %s, and so no frames", link->path, text);
    if (items->count && shape->dims[inputs->axis] != items->count)
        return fail(error, ERROR_USAGE, "%s has %" PRId64 " frames, but %s has %" PRId64, link->path,
                    shape->dims[inputs->axis], inputs->first_stack, items->count);
    items->count = shape->dims[inputs->axis];
    inputs->first_stack = inputs->first_stack ? inputs->first_stack : link->path;
    Shape slice = shape_without_axis(shape, inputs->axis);
    bindings_set_input(inputs->bindings, link->name, reader_type(link->reader), &slice, link->path);
    int64_t fitting = (int64_t)(BLOCK_BYTES / MAX(inputs_slice_bytes(inputs, link->reader), 1));
    if (reader_scatters(link->reader, inputs->axis))
        inputs->block =
            CLAMP(MIN(fitting, items->count / LEAST_BLOCKS), 1, inputs->block ? inputs->block : INT64_MAX);
    return true;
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

static bool open_feed(Inputs *inputs, Feed *feed, Digest *files, GError **error)
{
    const Column *column = feed->column;
    g_autofree char *path = column_varies(column) ? NULL : items_text(inputs->items, column, 0);
    feed->kind = column->kind == COLUMN_FRAMES                    ? FEED_SLICED
                 : !path || depends_on_item(inputs, column, path) ? FEED_EACH
                                                                  : FEED_SHARED;
    if (feed->kind == FEED_EACH) {
        inputs->uniform = false;
        return true;
    }
    digest_add_input(files, path);
    feed->link->path = g_steal_pointer(&path);
    return feed->kind == FEED_SLICED ? open_stack(inputs, feed->link, error)
                                     : link_describe(feed->link, inputs->document, inputs->bindings, error);
}

Inputs *inputs_new(const Document *document, Items *items, int axis, GError **error)
{
    Inputs *inputs = g_new(Inputs, 1);
    *inputs = (Inputs){document, items, g_ptr_array_new_with_free_func(g_free), axis, bindings_new()};
    FOR_EACH (const Column, column, items->values) {
        inputs->values_vary |= column_varies(column);
        g_autofree char *text = column_varies(column) ? NULL : items_text(items, column, 0);
        if (text)
            bindings_set_value(inputs->bindings, column->name, text);
    }
    inputs->uniform = !inputs->values_vary;

    g_autoptr(Digest) files = digest_new();
    digest_add_number(files, (uint64_t)axis);
    FOR_EACH (const Column, column, items->inputs) {
        Feed *feed = g_new(Feed, 1);
        *feed = (Feed){(int)column_at, .column = column, .link = link_new(column->name, true)};
        g_ptr_array_add(inputs->feeds, feed);
        digest_add_text(files, column->name);
        if (!open_feed(inputs, feed, files, error)) {
            inputs_free(inputs);
            return NULL;
        }
    }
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
    g_free(inputs);
}

bool inputs_load(Inputs *inputs, GError **error)
{
    FOR_EACH (Feed, feed, inputs->feeds) {
        Link *link = feed->link;
        if (feed->kind != FEED_SHARED || !link->reader)
            continue;
        link->own = array_new(reader_type(link->reader), reader_shape(link->reader), error);
        if (!link->own || !reader_read(link->reader, link->own->data, error))
            return false;
    }
    return true;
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
