#include "batch/outputs.h"

#include "batch/digest.h"
#include "batch/placeholders.h"
#include "io/format.h"

#include <string.h>

static bool shares_its_path(const Items *items, const Column *column)
{
    FOR_EACH (const Column, other, items->outputs)
        if (other != column && g_strcmp0(other->text, column->text) == 0)
            return true;
    return false;
}

static SinkKind kind_of(const Items *items, const Sink *sink)
{
    if (!sink->path)
        return SINK_FILE;
    bool is_frames = items->leading && items->leading->kind == COLUMN_FRAMES;
    bool fits_a_row = format_of(sink->path, NULL) == &text_format && shape_count(&sink->shape) == 1;
    if (fits_a_row && (!is_frames || shares_its_path(items, sink->column)))
        return SINK_TABLE;
    return is_frames ? SINK_STACK : SINK_FILE;
}

/* Shortens the root to the folders that it shares with a path. */
static void narrow_root(Outputs *outputs, const char *path)
{
    size_t common = 0, fixed = placeholders_start(path);
    for (size_t i = 0; i < fixed && (!outputs->root || outputs->root[i] == path[i]); i++)
        common = path[i] == '/' ? i + 1 : common;
    if (!outputs->root || outputs->root[common])
        outputs->root = arena_printf(outputs->arena, "%.*s", (int)common, path);
}

static bool add_sink(Outputs *outputs, const Column *column, bool sharded, const Variant *sample,
                     GError **error)
{
    const Items *items = outputs->items;
    Sink *sink = ARENA_COPY(outputs->arena, Sink, (&(Sink){.column = column, .name = column->name}), 1);
    if (!column_varies(column))
        sink->path = arena_adopt(outputs->arena, items_text(items, column, 0), g_free);
    if (sample) {
        sink->type = variant_output(sample, sink->name)->buffer->type;
        sink->shape = variant_output(sample, sink->name)->shape;
    }
    sink->kind = kind_of(items, sink);
    g_ptr_array_add(outputs->sinks, sink);
    outputs->has_stacks |= sink->kind == SINK_STACK;
    if (sink->kind == SINK_STACK && sink->shape.rank == MAX_RANK)
        return fail(error, ERROR_USAGE, "%s: a stack of '%s' would have more than %d axes", sink->path,
                    sink->name, MAX_RANK);
    return sink->kind == SINK_FILE || !sharded || !g_str_equal(sink->path, column->text) ||
           fail(error, ERROR_USAGE, "every shard would write %s\nput {shard} in its name", sink->path);
}

Outputs *outputs_new(const Items *items, Span part, bool sharded, const Variant *sample, GError **error)
{
    Arena *arena = arena_new();
    Outputs *outputs = ARENA_COPY(arena, Outputs, (&(Outputs){arena, items, part, arena_list(arena)}), 1);
    FOR_EACH (const Column, column, items->outputs) {
        if (!add_sink(outputs, column, sharded, sample, error)) {
            outputs_free(outputs);
            return NULL;
        }
    }
    /* Outputs may go to unrelated folders, whose common parent need not be the user's. So the first one
     * counts. */
    const Column *first = items->outputs->len ? items->outputs->pdata[0] : NULL;
    for (int64_t i = 0; first && i < (first->list ? items->count : 1); i++)
        narrow_root(outputs, first->list && first->list->pdata[i] ? first->list->pdata[i] : first->text);
    return outputs;
}

void outputs_free(Outputs *outputs)
{
    if (!outputs)
        return;
    stacks_close(outputs);
    arena_free(outputs->arena);
}

static bool check_sink(const Outputs *outputs, const Sink *sink, const Socket *socket, int64_t index,
                       GError **error)
{
    Type type = socket->buffer->type;
    if (sink->kind == SINK_FILE) {
        g_autofree char *path = items_text(outputs->items, sink->column, index);
        return array_check_format(path, type, &socket->shape, error);
    }
    bool is_table = sink->kind == SINK_TABLE;
    bool same_type = is_table ? !sink->type.kind || type_part_count(type) == type_part_count(sink->type)
                              : type_equal(type, sink->type);
    if (!same_type || !shape_equal(&socket->shape, &sink->shape)) {
        g_autofree char *shape = shape_text(&socket->shape), *wanted = shape_text(&sink->shape);
        return fail(error, ERROR_USAGE,
                    "'%s' is %s %s, but %s gathers %s %s\nput {index} in the path, for a file an item",
                    sink->name, type_name(type), shape, sink->path, type_name(sink->type), wanted);
    }
    Shape stack = shape_with_axis(&sink->shape, 0, MAX(outputs->part.hi - outputs->part.lo, 1));
    return is_table || array_check_format(sink->path, type, &stack, error);
}

bool outputs_check(const Outputs *outputs, const Variant *variant, int64_t index, GError **error)
{
    FOR_EACH (const Sink, sink, outputs->sinks)
        if (!check_sink(outputs, sink, variant_output(variant, sink->name), index, error))
            return false;
    return true;
}

uint64_t outputs_key(const Outputs *outputs, int64_t index)
{
    g_autoptr(Digest) key = digest_new();
    bool has_own_file = false;
    FOR_EACH (const Sink, sink, outputs->sinks) {
        g_autofree char *own = sink->path ? NULL : items_text(outputs->items, sink->column, index);
        const char *path = own ? own : sink->path;
        digest_add_text(key, sink->name);
        digest_add_text(key, path + (g_str_has_prefix(path, outputs->root) ? strlen(outputs->root) : 0));
        has_own_file |= own != NULL;
    }
    /* Files keep their rows in a table when other files come and go. */
    const Items *items = outputs->items;
    if (!has_own_file && !items->manifest && items->leading->list)
        digest_add_text(key, items->leading->list->pdata[index]);
    else if (!has_own_file)
        digest_add_number(key, (uint64_t)index);
    return digest_value(key);
}

bool outputs_stamp(const Outputs *outputs, int64_t index, uint64_t *stamp)
{
    g_autoptr(Digest) files = digest_new();
    bool exist = true;
    FOR_EACH (const Sink, sink, outputs->sinks) {
        g_autofree char *path =
            sink->kind == SINK_FILE ? items_text(outputs->items, sink->column, index) : NULL;
        exist &= !path || digest_add_output(files, path);
    }
    *stamp = outputs->token + (files->len ? digest_value(files) : 0);
    return exist;
}
