#include "batch/outputs.h"

#include "batch/pipes.h"
#include "batch/placeholders.h"
#include "batch/stacks.h"
#include "batch/tables.h"
#include "io/format.h"
#include "io/location.h"

#include <string.h>

static bool shares_its_path(const Items *items, const Column *column)
{
    FOR_EACH (const Column, other, items->outputs)
        if (other != column && g_strcmp0(other->text, column->text) == 0)
            return true;
    return false;
}

static SinkKind kind_of(const Items *items, const Sink *sink, bool has_rows)
{
    if (!sink->path)
        return SINK_FILE;
    bool is_text = format_of(sink->path, NULL) == &text_format;
    if (!is_text && path_is_pipe(sink->path))
        return SINK_PIPE;
    bool stacks = !items->is_watched &&
                  (items->sweeps->len > 0 || (items->leading && items->leading->kind == COLUMN_FRAMES));
    bool fits_a_row = sink->shape.rank <= (sink->type.kind != TYPE_RECORD && sink->type.lanes <= 1);
    if (is_text && (!stacks || !fits_a_row || has_rows || shares_its_path(items, sink->column)))
        return SINK_TABLE;
    return stacks ? SINK_STACK : SINK_FILE;
}

/* The items' own, and along the new axis that of the frames. */
static void calibrate_stack(Outputs *outputs, Sink *sink, const Socket *socket, const Cursor *cursor)
{
    Calibration slice = cursor_calibration(cursor, socket->buffer, &socket->shape);
    sink->calibration = calibration_with_axis(&slice, 0);
    sink->calibration.cards = slice.cards ? arena_printf(outputs->arena, "%s", slice.cards) : NULL;
    sink->calibration.attributes =
        slice.attributes ? arena_printf(outputs->arena, "%s", slice.attributes) : NULL;
    if (sink->calibration.rank == 0 || outputs->items->sweeps->len > 0)
        return;
    AxisScale *axis = &sink->calibration.axes[0];
    *axis = cursor_frames_axis(cursor, socket->buffer->like);
    axis->position += socket->buffer->like ? axis->step * (double)outputs->part.lo : 0;
    axis->first += axis->stride * outputs->part.lo;
}

/* Shortens the root to the folders that it shares with a path. */
static void narrow_root(Outputs *outputs, const char *path)
{
    size_t common = 0, fixed = MIN(placeholders_start(path), (size_t)(location_suffix(path) - path));
    for (size_t i = 0; i < fixed && (!outputs->root || outputs->root[i] == path[i]); i++) {
        /* Zarr's readers complain of a journal inside a store. */
        const Format *format = path[i] == '/' ? format_by_name(path, i) : NULL;
        if (format && format->is_folder)
            break;
        common = path[i] == '/' ? i + 1 : common;
    }
    if (!outputs->root || outputs->root[common])
        outputs->root = arena_printf(outputs->arena, "%.*s", (int)common, path);
}

static bool add_sink(Outputs *outputs, const Column *column, bool sharded, const Variant *sample,
                     const Cursor *cursor, GError **error)
{
    const Items *items = outputs->items;
    Sink *sink = ARENA_COPY(outputs->arena, Sink, (&(Sink){.column = column, .name = column->name}), 1);
    if (!column_varies(column))
        sink->path = arena_adopt(outputs->arena, items_text(items, column, 0), g_free);
    const Socket *socket = sample ? variant_output(sample, sink->name) : NULL;
    if (socket) {
        sink->type = socket->buffer->type;
        sink->shape = socket->shape;
    }
    sink->kind = kind_of(items, sink, socket && socket->rows);
    sink->lock = (File){sink->path, -1};
    g_ptr_array_add(outputs->sinks, sink);
    outputs->has_files |= sink->kind == SINK_FILE;
    outputs->has_tables |= sink->kind == SINK_TABLE;
    outputs->has_pipes |= sink->kind == SINK_PIPE;
    if (sink->kind == SINK_PIPE)
        return !shares_its_path(items, column) ||
               fail(error, ERROR_USAGE, "two outputs go to the pipe %s\ngive one of them a FIFO of its own",
                    sink->path);
    if (sink->kind == SINK_STACK) {
        g_ptr_array_add(outputs->stacks, sink);
        if (sink->shape.rank == MAX_RANK)
            return fail(error, ERROR_USAGE, "%s: a stack of '%s' would have more than %d axes", sink->path,
                        sink->name, MAX_RANK);
        if (socket && socket->rows)
            return fail(error, ERROR_USAGE,
                        "%s: '%s' has another number of rows for each item, so it cannot be stacked\n"
                        "gather the rows in a .csv file, or put {index} in the path",
                        sink->path, sink->name);
        if (socket)
            calibrate_stack(outputs, sink, socket, cursor);
    }
    return sink->kind == SINK_FILE || !sharded || !g_str_equal(sink->path, column->text) ||
           fail(error, ERROR_USAGE, "every shard would write %s\nput {shard} in its name", sink->path);
}

Outputs *outputs_new(const Items *items, Span part, bool sharded, const Variant *sample, const Cursor *cursor,
                     GError **error)
{
    Arena *arena = arena_new();
    Outputs *outputs =
        ARENA_COPY(arena, Outputs, (&(Outputs){arena, items, part, arena_list(arena), arena_list(arena)}), 1);
    FOR_EACH (const Column, column, items->outputs) {
        if (!add_sink(outputs, column, sharded, sample, cursor, error)) {
            outputs_free(outputs);
            return NULL;
        }
    }
    /* Outputs may go to unrelated folders, whose common parent need not be the user's. So the first one
     * counts. */
    const Column *first = items->outputs->len ? items->outputs->pdata[0] : NULL;
    for (int64_t i = 0; first && i < (first->list ? first->list->len : 1); i++)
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
    if (sink->kind == SINK_PIPE)
        return true;
    bool is_table = sink->kind == SINK_TABLE;
    bool fits = is_table ? (!sink->type.kind || type_part_count(type) == type_part_count(sink->type)) &&
                               table_width(&socket->shape) == table_width(&sink->shape) &&
                               (sink->shape.rank > 0 || shape_count(&socket->shape) == 1)
                         : type_equal(type, sink->type) && shape_equal(&socket->shape, &sink->shape);
    if (!fits) {
        g_autofree char *shape = shape_text(&socket->shape), *wanted = shape_text(&sink->shape);
        return fail(error, ERROR_USAGE,
                    "'%s' is %s %s, but %s gathers %s %s\nput {index} in the path, for a file an item",
                    sink->name, type_name(type), shape, sink->path, type_name(sink->type), wanted);
    }
    if (is_table)
        return true;
    int64_t length = outputs->part.hi == ENDLESS ? 2 : MAX(outputs->part.hi - outputs->part.lo, 1);
    return array_check_writable(
        &(Array){type, shape_with_axis(&sink->shape, 0, length), .calibration = &sink->calibration},
        sink->path, error);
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
    bool is_by_file = !has_own_file && !items->manifest && items->leading && items->leading->list;
    if (is_by_file)
        digest_add_text(key, items->leading->list->pdata[items_row(items, index)]);
    /* The slice that a sweep's item fills follows from nothing else in its receipt. */
    if ((!has_own_file && !is_by_file) || (items->sweeps->len > 0 && outputs->stacks->len > 0))
        digest_add_number(key, (uint64_t)index);
    else if (!has_own_file && items->sweeps->len > 0)
        digest_add_number(key, (uint64_t)(index % items->combinations));
    return digest_value(key);
}

bool sink_shares_file(const Sink *sink, const char *path)
{
    size_t file_length = (size_t)(location_suffix(path) - path);
    return path[file_length] && (sink->column->list || placeholders_start(sink->column->text) >= file_length);
}

bool outputs_stamp(const Outputs *outputs, int64_t index, uint64_t *stamp)
{
    g_autoptr(Digest) files = digest_new();
    FOR_EACH (const Sink, sink, outputs->sinks) {
        if (sink->kind != SINK_FILE)
            continue;
        g_autofree char *path = items_text(outputs->items, sink->column, index);
        struct stat status;
        if (!(sink_shares_file(sink, path) ? status_of_stored_contents : location_stat)(path, &status))
            return false;
        digest_add_status(files, &status);
    }
    *stamp = outputs_stamp_of(outputs, files);
    return true;
}

uint64_t outputs_stamp_of(const Outputs *outputs, const Digest *files)
{
    return outputs->token + (files->len ? digest_value(files) : 0);
}

void outputs_clear_stale(const Outputs *outputs)
{
    g_autoptr(GHashTable) cleared = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH (const Sink, sink, outputs->sinks) {
        const Column *column = sink->column;
        const char *slash = column->list ? NULL : strrchr(column->text, '/');
        bool has_one_folder =
            !column->list && (!slash || column->text + placeholders_start(column->text) > slash);
        int64_t end = has_one_folder || outputs->part.hi == ENDLESS ? outputs->part.lo + 1 : outputs->part.hi;
        for (int64_t i = outputs->part.lo; sink->kind != SINK_PIPE && i < MIN(end, outputs->part.hi); i++) {
            g_autofree char *path = items_text(outputs->items, column, i), *file = location_file(path);
            g_autofree char *folder = g_path_get_dirname(file);
            if (g_hash_table_add(cleared, g_strdup(folder)))
                drafts_clear_stale(folder);
        }
    }
}
