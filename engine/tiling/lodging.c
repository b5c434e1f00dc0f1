#include "tiling/lodging.h"

#include "tiling/edit.h"
#include "tiling/tile.h"

enum { SAMPLED_TILES = 5 };

static bool is_alike(const Buffer *a, const Buffer *b)
{
    return shape_equal(&a->shape, &b->shape) && type_size(a->type) == type_size(b->type);
}

/* The first of the temporaries that a pass reads and that would fit the output's file. */
static const Buffer *first_alike(const Pass *pass, const Buffer *output)
{
    FOR_EACH (const Buffer, buffer, pass->reads)
        if (buffer->role == BUFFER_TEMPORARY && is_alike(buffer, output))
            return buffer;
    return NULL;
}

static bool reads_only_what_it_replaces(const Pass *pass, int64_t number, const Buffer *buffer,
                                        const Buffer *output)
{
    g_autoptr(Tile) tile = tile_numbered(pass, number);
    const Windows *windows = tile_windows(tile, buffer);
    const Span *written = NULL;
    for (guint i = 0; i < tile->sinks->len; i++)
        if (g_array_index(tile->sinks, Sink, i).piece.buffer == output)
            written = g_array_index(tile->sinks, Sink, i).piece.box;
    for (guint i = 0; written && windows && i < windows->boxes->len; i++)
        if (!box_equal(buffer->shape.rank, g_array_index(windows->boxes, Piece, i).box, written))
            return false;
    return written != NULL;
}

const Buffer *lodging_for(const Passes *passes, const Buffer *buffer, bool surely)
{
    const Pass *last = NULL;
    FOR_EACH (const Pass, pass, passes->list)
        last = g_ptr_array_find(pass->reads, buffer, NULL) ? pass : last;
    if (!last || last->kind != PASS_TILES || passes->unrolled)
        return NULL;
    const Root *root = pass_root(last, 0);
    const Buffer *output = root->buffer;
    /* A sole writer that is no loop leaves no gaps, which would have to be zeros. */
    const Unit *writer = output ? flow_sole_writer(passes->flow, output) : NULL;
    if (!writer || writer->node->kind == NODE_LOOP || output->role != BUFFER_OUTPUT || output->rows ||
        box_count(root->rank, root->space) != shape_count(&output->shape) ||
        first_alike(last, output) != buffer)
        return NULL;
    int64_t count = pass_tile_count(last), step = surely ? 1 : MAX(count / SAMPLED_TILES, 1);
    for (int64_t number = 0; number < count; number += step)
        if (!reads_only_what_it_replaces(last, number, buffer, output))
            return NULL;
    return output;
}
