#include "tiling/stitch.h"

#include "tiling/edit.h"

#include <string.h>

static bool is_label(const Node *node)
{
    return g_str_equal(node->builtin->type->name, "label");
}

bool node_is_stitched(const Node *node)
{
    return node->kind == NODE_BUILTIN &&
           (is_label(node) || g_str_equal(node->builtin->type->name, "select")) &&
           builtin_value(node->builtin, is_label(node) ? "in" : "where")->region.rank > 0;
}

static Scalar count_type(const Node *node)
{
    return is_label(node) ? SCALAR_INT : SCALAR_LONG;
}

Node *stitch_slab(Arena *arena, const Node *node, Span slab, State *state)
{
    int64_t planes = region_shape(&builtin_value(node->builtin, "in")->region).dims[0];
    Node *copy = node_copy(arena, node);
    slab.lo -= is_label(node) && slab.lo > 0;
    for (int i = 0; node->builtin->type->attributes[i].name; i++) {
        Region *region = &copy->builtin->values[i].region;
        int64_t rows = region->buffer && region->rank > 0 ? region_shape(region).dims[0] / planes : 0;
        if (rows > 0)
            *region = region_slice(arena, region, 0, slab.lo * rows, slab.hi * rows);
    }
    const Buffer count = {.name = "count", .where = node->where, .type = type_of(count_type(node))};
    *state = (State){NULL, buffer_like(arena, &count, &count.shape)};
    *builtin_value(copy->builtin, "count") = (AttributeValue){true, region_whole(arena, state->out)};
    return copy;
}

struct Stitcher {
    const Node *node;
    BufferStore *out, *count; /* `count` may be NULL */
    int axis;                 /* of `out`, along which the slabs lie */
    int64_t rows, total;      /* of `out`, and of the counts, so far */

    /* Objects get draft numbers as they appear. Two that turn out to be one keep the lower. */
    BufferStore *drafts;
    int32_t *last_plane;
    GHashTable *parents; /* from each number that was given up, to a lower one of the same object */
    GArray *given_up;    /* int32_t: those numbers in order, once all are known */
};

Stitcher *stitcher_new(Run *run, const Node *node, GHashTable *stores, GError **error)
{
    const Region *out = &builtin_value(node->builtin, "out")->region;
    g_autoptr(Stitcher) stitcher = g_new(Stitcher, 1);
    *stitcher = (Stitcher){node,
                           g_hash_table_lookup(stores, out->buffer),
                           g_hash_table_lookup(stores, builtin_value(node->builtin, "count")->region.buffer),
                           out->axes[0],
                           .drafts = store_new(run, out->buffer, NULL),
                           .parents = g_hash_table_new(NULL, NULL),
                           .given_up = g_array_new(false, false, sizeof(int32_t))};
    return !is_label(node) || store_make_room(stitcher->drafts, error) ? g_steal_pointer(&stitcher) : NULL;
}

void stitcher_free(Stitcher *stitcher)
{
    store_free(stitcher->drafts);
    g_free(stitcher->last_plane);
    g_hash_table_unref(stitcher->parents);
    g_array_unref(stitcher->given_up);
    g_free(stitcher);
}

static bool write_rows(const Stitcher *stitcher, const BufferStore *store, int64_t first, int64_t rows,
                       const void *data, GError **error)
{
    Span box[MAX_RANK];
    box_of_shape(&store->buffer->shape, box);
    box[stitcher->axis] = (Span){first, first + rows};
    return rows == 0 || store_write(store, box, data, error);
}

/* A slab's zeros fill a file from its end. Any other store starts as zeros. */
static bool add_selection(Stitcher *stitcher, int64_t kept, int64_t rows, const char *data, GError **error)
{
    const BufferStore *out = stitcher->out;
    int64_t first = stitcher->total, all = out->buffer->shape.dims[stitcher->axis];
    stitcher->total += kept;
    stitcher->rows += rows;
    return write_rows(stitcher, out, first, kept, data, error) &&
           (!out->writer || write_rows(stitcher, out, all - (stitcher->rows - stitcher->total), rows - kept,
                                       data + buffer_bytes(out->buffer) / (size_t)all * (size_t)kept, error));
}

static int32_t find_root(GHashTable *parents, int32_t number)
{
    void *at = GINT_TO_POINTER(number), *root = at;
    for (void *parent; (parent = g_hash_table_lookup(parents, root));)
        root = parent;
    for (void *parent; at != root; at = parent) {
        parent = g_hash_table_lookup(parents, at);
        g_hash_table_insert(parents, at, root);
    }
    return GPOINTER_TO_INT(root);
}

static void unite(GHashTable *parents, int32_t one, int32_t other)
{
    one = find_root(parents, one);
    other = find_root(parents, other);
    if (one != other)
        g_hash_table_insert(parents, GINT_TO_POINTER(MAX(one, other)), GINT_TO_POINTER(MIN(one, other)));
}

static bool add_labels(Stitcher *stitcher, int64_t objects, int64_t rows, int32_t *labels, GError **error)
{
    const Shape *shape = &stitcher->out->buffer->shape;
    int64_t plane = shape_count(shape) / shape->dims[stitcher->axis], first = stitcher->rows;
    g_autofree int32_t *numbers = g_new0(int32_t, objects + 1);
    if (first > 0) {
        for (int64_t i = 0; i < plane; i++) {
            int32_t *number = &numbers[labels[i]];
            if (*number && *number != stitcher->last_plane[i])
                unite(stitcher->parents, *number, stitcher->last_plane[i]);
            *number = stitcher->last_plane[i];
        }
        labels += plane;
        rows--;
    }
    for (int64_t i = 1; i <= objects; i++)
        numbers[i] = numbers[i] ? numbers[i] : (int32_t)++stitcher->total;
    for (int64_t i = 0; i < rows * plane; i++)
        labels[i] = numbers[labels[i]];
    g_free(stitcher->last_plane);
    stitcher->last_plane = g_memdup2(labels + (rows - 1) * plane, (size_t)plane * sizeof *labels);
    stitcher->rows += rows;
    return write_rows(stitcher, stitcher->drafts, first, rows, labels, error);
}

bool stitcher_add(Stitcher *stitcher, const void *count, const Span *box, void *data, GError **error)
{
    int64_t found = number_load(count_type(stitcher->node), count).i,
            rows = box[stitcher->axis].hi - box[stitcher->axis].lo;
    return is_label(stitcher->node) ? add_labels(stitcher, found, rows, data, error)
                                    : add_selection(stitcher, found, rows, data, error);
}

/* An object's number is its lowest draft, less the numbers below that were given up. */
static int32_t final_number(const Stitcher *stitcher, int32_t draft)
{
    int32_t root = find_root(stitcher->parents, draft);
    guint low = 0;
    for (guint high = stitcher->given_up->len; low < high;) {
        guint middle = (low + high) / 2;
        if (g_array_index(stitcher->given_up, int32_t, middle) < root)
            low = middle + 1;
        else
            high = middle;
    }
    return root - (int32_t)low;
}

static bool renumber(void *elements, int64_t count, void *stitcher, G_GNUC_UNUSED GError **error)
{
    enum { REMEMBERED = 1 << 12 };
    int32_t *labels = elements, drafts[REMEMBERED] = {0}, finals[REMEMBERED] = {0};
    for (int64_t i = 0; i < count; i++) {
        int slot = labels[i] % REMEMBERED;
        if (drafts[slot] != labels[i])
            finals[slot] = final_number(stitcher, drafts[slot] = labels[i]);
        labels[i] = finals[slot];
    }
    return true;
}

static void list_number(void *number, G_GNUC_UNUSED void *parent, void *list)
{
    g_array_append_vals(list, &(int32_t){GPOINTER_TO_INT(number)}, 1);
}

static int compare_numbers(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

bool stitcher_finish(Stitcher *stitcher, GError **error)
{
    g_hash_table_foreach(stitcher->parents, list_number, stitcher->given_up);
    g_array_sort(stitcher->given_up, compare_numbers);
    uint64_t count;
    number_store(number_int(stitcher->total - stitcher->given_up->len), count_type(stitcher->node), &count);
    if (stitcher->count && !store_set(stitcher->count, &count, error))
        return false;
    return is_label(stitcher->node)
               ? store_convert(stitcher->drafts, stitcher->out, &(Converter){renumber, stitcher, true}, error)
               : store_publish(stitcher->out, error);
}
