#include "ir/box_index.h"

#include <string.h>

/* A balanced tree of bounding boxes, stored as a heap: node n has the children 2n + 1 and 2n + 2. */
struct BoxIndex {
    int rank, count;
    const Span **boxes;
    int *order;
    Span *bounds;
    uint64_t *volumes; /* of the boxes under each node */
    int *shown;        /* how many of them are not hidden */
    int *places;       /* of each box in `order`; -1 once it is hidden */
};

enum { LEAF = 8 };

typedef struct {
    const Span **boxes;
    int axis;
} Sorting;

static int compare_starts(const void *a, const void *b, void *data)
{
    const Sorting *sorting = data;
    int64_t p = sorting->boxes[*(const int *)a][sorting->axis].lo;
    int64_t q = sorting->boxes[*(const int *)b][sorting->axis].lo;
    return (p > q) - (p < q);
}

static void build(BoxIndex *index, size_t node, int from, int to)
{
    Span *bounds = index->bounds + node * (size_t)index->rank;
    Sorting sorting = {index->boxes, 0};
    double most_layers = 0;
    for (int axis = 0; axis < index->rank; axis++) {
        double lengths = 1;
        bounds[axis] = (Span){INT64_MAX, 0};
        for (int i = from; i < to; i++) {
            Span span = index->boxes[index->order[i]][axis];
            bounds[axis] = span_union(bounds[axis], span);
            lengths += (double)(span.hi - span.lo);
        }
        /* Split the axis along which most boxes lie side by side. */
        double layers = (double)(bounds[axis].hi - bounds[axis].lo) / lengths;
        if (layers > most_layers) {
            most_layers = layers;
            sorting.axis = axis;
        }
    }
    index->shown[node] = to - from;
    for (int i = from; i < to; i++) {
        index->volumes[node] += (uint64_t)box_count(index->rank, index->boxes[index->order[i]]);
        index->places[index->order[i]] = i;
    }
    if (to - from <= LEAF)
        return;
    if (index->rank > 0)
        g_qsort_with_data(index->order + from, to - from, sizeof(int), compare_starts, &sorting);
    build(index, 2 * node + 1, from, (from + to) / 2);
    build(index, 2 * node + 2, (from + to) / 2, to);
}

BoxIndex *box_index_new(Arena *arena, int rank, const Span *const *boxes, int count)
{
    BoxIndex *index = ARENA_NEW(arena, BoxIndex, 1);
    size_t nodes = 1 + 4 * (size_t)count / LEAF;
    *index = (BoxIndex){rank,
                        count,
                        ARENA_COPY(arena, const Span *, boxes, count),
                        ARENA_NEW(arena, int, count),
                        ARENA_NEW(arena, Span, nodes * (size_t)rank),
                        ARENA_NEW(arena, uint64_t, nodes),
                        ARENA_NEW(arena, int, nodes),
                        ARENA_NEW(arena, int, count)};
    for (int i = 0; i < count; i++)
        index->order[i] = i;
    build(index, 0, 0, count);
    return index;
}

static void find(const BoxIndex *index, size_t node, int from, int to, const Span *box, guint full,
                 GArray *found)
{
    if (found->len >= full || index->shown[node] == 0 ||
        !box_intersect(index->rank, index->bounds + node * (size_t)index->rank, box, NULL))
        return;
    if (to - from > LEAF) {
        find(index, 2 * node + 1, from, (from + to) / 2, box, full, found);
        find(index, 2 * node + 2, (from + to) / 2, to, box, full, found);
        return;
    }
    for (int i = from; i < to && found->len < full; i++)
        if (index->places[index->order[i]] >= 0 &&
            box_intersect(index->rank, index->boxes[index->order[i]], box, NULL))
            g_array_append_val(found, index->order[i]);
}

void box_index_find(const BoxIndex *index, const Span *box, int most, GArray *found)
{
    find(index, 0, 0, index->count, box, found->len + (guint)most, found);
}

static int64_t volume(const BoxIndex *index, size_t node, int from, int to, const Span *box)
{
    const Span *bounds = index->bounds + node * (size_t)index->rank;
    Span common[MAX_RANK];
    if (!box_intersect(index->rank, bounds, box, common))
        return 0;
    if (box_contains(index->rank, box, bounds))
        return (int64_t)index->volumes[node];
    if (from < to && index->volumes[node] == (uint64_t)box_count(index->rank, bounds))
        return box_count(index->rank, common);
    if (to - from > LEAF)
        return volume(index, 2 * node + 1, from, (from + to) / 2, box) +
               volume(index, 2 * node + 2, (from + to) / 2, to, box);
    int64_t total = 0;
    for (int i = from; i < to; i++)
        if (box_intersect(index->rank, index->boxes[index->order[i]], box, common))
            total += box_count(index->rank, common);
    return total;
}

int64_t box_index_volume(const BoxIndex *index, const Span *box)
{
    return volume(index, 0, 0, index->count, box);
}

void box_index_hide(BoxIndex *index, int number)
{
    int place = index->places[number], from = 0, to = index->count;
    index->places[number] = -1;
    for (size_t node = 0; place >= 0;) {
        int middle = (from + to) / 2;
        index->shown[node]--;
        if (to - from <= LEAF)
            break;
        node = 2 * node + (place < middle ? 1 : 2);
        *(place < middle ? &to : &from) = middle;
    }
}
