#include "io/selection.h"

#include "io/rearrange.h"

#include <inttypes.h>
#include <string.h>

Selection selection_of_all(const Shape *stored)
{
    Selection selection = {*stored};
    for (int axis = 0; axis < stored->rank; axis++) {
        selection.source[axis] = axis;
        selection.step[axis] = 1;
    }
    return selection;
}

void selection_narrow(Selection *selection, int axis, int64_t start, int64_t count, int64_t step)
{
    if (selection->source[axis] != NO_SOURCE && count > 0)
        selection->first[selection->source[axis]] += start * selection->step[axis];
    selection->step[axis] *= count > 1 ? step : 1;
    selection->shape.dims[axis] = count;
}

void selection_move_axis(Selection *selection, int from, int to)
{
    Selection old = *selection;
    for (int axis = MIN(from, to); axis <= MAX(from, to); axis++) {
        int taken = axis == to ? from : axis + (from < to ? 1 : -1);
        selection->shape.dims[axis] = old.shape.dims[taken];
        selection->source[axis] = old.source[taken];
        selection->step[axis] = old.step[taken];
    }
}

void selection_drop_axis(Selection *selection, int axis)
{
    selection_move_axis(selection, axis, selection->shape.rank - 1);
    selection->shape.rank--;
}

void selection_add_axis(Selection *selection)
{
    int last = selection->shape.rank++;
    selection->shape.dims[last] = selection->step[last] = 1;
    selection->source[last] = NO_SOURCE;
    selection_move_axis(selection, last, 0);
}

/* A comma may follow the last entry. */
static GStrv slice_entries(const char *slice)
{
    GStrv entries = g_strsplit(slice, ",", -1);
    for (char **entry = entries; *entry; entry++)
        if (!*g_strstrip(*entry) && !entry[1] && entry > entries)
            g_clear_pointer(entry--, g_free);
    return entries;
}

static bool is_ellipsis(const char *entry)
{
    return g_str_equal(entry, "...");
}

int slice_dropped_axes(const char *slice)
{
    g_auto(GStrv) entries = slice_entries(slice);
    int dropped = 0;
    for (char **entry = entries; *entry; entry++)
        dropped += !strchr(*entry, ':') && !is_ellipsis(*entry);
    return dropped;
}

/* An end of a range, counted from the back if it is negative, and kept within the axis as Python does. */
static int64_t range_end(int64_t end, int64_t length, int64_t step)
{
    end += end < 0 ? length : 0;
    return step > 0 ? CLAMP(end, 0, length) : CLAMP(end, -1, length - 1);
}

static bool slice_axis(Selection *selection, int axis, const char *entry, const char *name, GError **error)
{
    static const int64_t far = INT64_C(1) << 62;
    g_auto(GStrv) words = g_strsplit(entry, ":", 3);
    int64_t numbers[3] = {0, 0, 1}, length = selection->shape.dims[axis];
    bool given[3] = {false}, is_sound = *entry;
    for (int i = 0; i < 3 && words[i]; i++)
        if ((given[i] = *g_strstrip(words[i])))
            is_sound &= g_ascii_string_to_signed(words[i], 10, -far, far, &numbers[i], NULL);
    int64_t step = numbers[2];
    if (!is_sound || step == 0)
        return fail(
            error, ERROR_USAGE,
            "%s: '%s' is not an index or a range\nwrite a slice as NumPy does, such as [10:20, 0, ::2]", name,
            entry);
    if (!words[1]) {
        if (numbers[0] < -length || numbers[0] >= length)
            return fail(error, ERROR_DATA, "%s: the index %s is outside an axis of length %" PRId64, name,
                        entry, length);
        selection_narrow(selection, axis, range_end(numbers[0], length, 1), 1, 1);
        selection_drop_axis(selection, axis);
        return true;
    }
    int64_t start = range_end(given[0] ? numbers[0] : step > 0 ? 0 : far, length, step);
    int64_t stop = range_end(given[1] ? numbers[1] : step > 0 ? far : -far - 1, length, step);
    int64_t reach = step > 0 ? stop - start : start - stop;
    selection_narrow(selection, axis, start, reach > 0 ? (reach - 1) / ABS(step) + 1 : 0, step);
    return true;
}

bool selection_slice(Selection *selection, const char *slice, const char *name, GError **error)
{
    g_auto(GStrv) entries = slice_entries(slice);
    int named = (int)g_strv_length(entries) - g_strv_contains((const char *const *)entries, "...");
    int skipped = selection->shape.rank - named, axis = 0;
    if (skipped < 0) {
        g_autofree char *text = shape_text(&selection->shape);
        return fail(error, ERROR_DATA, "%s: the slice has %d axes, but the file's shape is %s", name, named,
                    text);
    }
    for (char **entry = entries; *entry; entry++) {
        if (is_ellipsis(*entry) && skipped >= 0) {
            axis += skipped;
            skipped = -1;
        } else if (!slice_axis(selection, axis, *entry, name, error)) {
            return false;
        } else {
            axis += strchr(*entry, ':') != NULL;
        }
    }
    return true;
}

void dense_strides(const Shape *shape, size_t element_size, int64_t *strides)
{
    int64_t stride = (int64_t)element_size;
    for (int axis = shape->rank - 1; axis >= 0; stride *= shape->dims[axis--])
        strides[axis] = stride;
}

Transfer transfer_new(const Selection *selection, int stored_rank, void *data, size_t element_size)
{
    Transfer transfer = {stored_rank, .data = data};
    for (int axis = 0; axis < stored_rank; axis++)
        transfer.axes[axis] = (Indices){selection->first[axis], 1, 1};
    int64_t strides[MAX_RANK];
    dense_strides(&selection->shape, element_size, strides);
    for (int axis = 0; axis < selection->shape.rank; axis++) {
        int source = selection->source[axis];
        int64_t count = selection->shape.dims[axis], step = selection->step[axis];
        if (source == NO_SOURCE || count == 1)
            continue;
        int64_t back = step < 0 ? count - 1 : 0;
        transfer.axes[source] = (Indices){selection->first[source] + back * step, count, ABS(step)};
        transfer.strides[source] = step < 0 ? -strides[axis] : strides[axis];
        if (back)
            transfer.data += back * strides[axis];
    }
    return transfer;
}

Transfer transfer_of_all(const Shape *stored)
{
    Transfer transfer = {stored->rank};
    for (int axis = 0; axis < stored->rank; axis++)
        transfer.axes[axis] = (Indices){0, stored->dims[axis], 1};
    return transfer;
}

int64_t transfer_count(const Transfer *transfer)
{
    int64_t count = 1;
    for (int axis = 0; axis < transfer->rank; axis++)
        count *= transfer->axes[axis].count;
    return count;
}

bool transfer_clip(const Transfer *transfer, const Span *box, Transfer *part)
{
    *part = *transfer;
    for (int axis = 0; axis < transfer->rank; axis++) {
        Indices all = transfer->axes[axis];
        int64_t from = ceil_div(MAX(box[axis].lo - all.start, 0), all.step);
        int64_t to = MIN(ceil_div(MAX(box[axis].hi - all.start, 0), all.step), all.count);
        if (from >= to)
            return false;
        part->axes[axis] = (Indices){all.start + from * all.step, to - from, to - from > 1 ? all.step : 1};
        if (transfer->strides[axis])
            part->data += from * transfer->strides[axis];
    }
    return true;
}

void transfer_fill(const Transfer *transfer, const void *block, const int64_t *corner, const int64_t *strides,
                   size_t element_size)
{
    Shape shape = {transfer->rank};
    int64_t steps[MAX_RANK];
    const char *first = block;
    for (int axis = 0; axis < transfer->rank; axis++) {
        shape.dims[axis] = transfer->axes[axis].count;
        steps[axis] = strides[axis] * transfer->axes[axis].step;
        first += (transfer->axes[axis].start - corner[axis]) * strides[axis];
    }
    rearrange_block(&shape, element_size, first, steps, transfer->data, transfer->strides);
}

static int64_t last_index(Indices indices)
{
    return indices.start + (indices.count - 1) * indices.step;
}

Tiles tiles_aligned(const Transfer *transfer, const Shape *cell)
{
    Tiles tiles = {transfer->rank, .count = 1};
    for (int axis = 0; axis < tiles.rank; axis++) {
        int64_t size = tiles.size[axis] = cell->dims[axis], first = transfer->axes[axis].start / size;
        tiles.corner[axis] = first * size;
        tiles.cells[axis] = last_index(transfer->axes[axis]) / size - first + 1;
        tiles.count *= tiles.cells[axis];
    }
    return tiles;
}

Tiles tiles_of_size(const Transfer *transfer, int64_t elements)
{
    Tiles tiles = {transfer->rank, .count = 1};
    for (int axis = tiles.rank - 1; axis >= 0; axis--) {
        Indices indices = transfer->axes[axis];
        int64_t taken = CLAMP(elements, 1, indices.count);
        elements /= indices.count;
        tiles.corner[axis] = indices.start;
        tiles.size[axis] = taken * indices.step;
        tiles.cells[axis] = ceil_div(indices.count, taken);
        tiles.count *= tiles.cells[axis];
    }
    return tiles;
}

void tiles_box(const Tiles *tiles, int64_t index, Span *box)
{
    for (int axis = tiles->rank - 1; axis >= 0; index /= tiles->cells[axis--]) {
        int64_t lo = tiles->corner[axis] + index % tiles->cells[axis] * tiles->size[axis];
        box[axis] = (Span){lo, lo + tiles->size[axis]};
    }
}
