#include "render/writer_map.h"

#include "base/order.h"

enum { MOST_STRIPS = 16, MOST_NAMED_ROWS = 8, MOST_NAMED_COLUMNS = 5 };

/* One axis of the map, cut wherever a share starts or ends. An axis of -1 is one strip. */
typedef struct {
    int axis, count;
    int64_t starts[MOST_STRIPS];
    double *sizes;
} Strips;

static const WrittenPart *share_at(const GArray *shares, guint index)
{
    return &g_array_index(shares, WrittenPart, index);
}

static bool is_divided(const Shape *shape, const GArray *shares, int axis)
{
    for (guint i = 0; i < shares->len; i++)
        if (share_at(shares, i)->box[axis].lo > 0 || share_at(shares, i)->box[axis].hi < shape->dims[axis])
            return true;
    return false;
}

static Strips cut_strips(Arena *arena, const Shape *shape, const GArray *shares, int axis, const Span *focus)
{
    int64_t length = axis < 0 ? 1 : MAX(shape->dims[axis], 1);
    int64_t *cuts = ARENA_NEW(arena, int64_t, 2 * (size_t)shares->len + 1);
    size_t count = 1, distinct = 1, at_focus = 0;
    for (guint i = 0; i < shares->len && axis >= 0; i++) {
        cuts[count++] = share_at(shares, i)->box[axis].lo;
        cuts[count++] = share_at(shares, i)->box[axis].hi;
    }
    qsort(cuts, count, sizeof *cuts, compare_int64);
    for (size_t i = 1; i < count; i++) {
        if (cuts[i] == cuts[distinct - 1] || cuts[i] >= length)
            continue;
        at_focus = focus && cuts[i] <= focus[axis].lo ? distinct : at_focus;
        cuts[distinct++] = cuts[i];
    }

    /* Of too many strips, some stand for their neighbours; the one with the fault is among them. */
    Strips strips = {axis, (int)MIN(distinct, MOST_STRIPS), .sizes = ARENA_NEW(arena, double, MOST_STRIPS)};
    for (int i = 0; i < strips.count; i++) {
        size_t first = i * distinct / strips.count, next = (i + 1) * distinct / strips.count;
        strips.starts[i] = cuts[at_focus >= first && at_focus < next ? at_focus : first];
        strips.sizes[i] = (double)((next < distinct ? cuts[next] : length) - cuts[first]) / (double)length;
    }
    return strips;
}

/* The share that holds a point, PATCH_EMPTY for none, or PATCH_FAULT for several. */
static int owner(int rank, const GArray *shares, const Span *point)
{
    int found = PATCH_EMPTY;
    for (guint i = 0; i < shares->len; i++)
        if (box_contains(rank, share_at(shares, i)->box, point))
            found = found == PATCH_EMPTY ? (int)i : PATCH_FAULT;
    return found;
}

static double patch_area(const WriterMap *map, int index)
{
    return map->heights[index / map->columns] * map->widths[index % map->columns];
}

/* Puts each name in its share's largest patch. */
static void name_patches(WriterMap *map, const GArray *shares)
{
    int count = map->rows * map->columns;
    for (int i = 0; i < count; i++) {
        int colour = map->patches[i].colour;
        bool largest = colour >= 0;
        for (int j = 0; j < count && largest; j++)
            if (j != i && map->patches[j].colour == colour)
                largest = j < i ? patch_area(map, j) < patch_area(map, i)
                                : patch_area(map, j) <= patch_area(map, i);
        if (largest)
            map->patches[i].label = share_at(shares, (guint)colour)->name;
    }
}

/* Where shares are too many to name, colours only have to tell neighbours apart. */
static void chequer_patches(WriterMap *map)
{
    for (int i = 0; i < map->rows * map->columns; i++)
        if (map->patches[i].colour >= 0)
            map->patches[i].colour = (i / map->columns + i % map->columns) % 2;
}

const WriterMap *writer_map_new(Arena *arena, const Shape *shape, const GArray *shares, const Span *focus)
{
    int axes[2] = {-1, -1}, found = 0;
    Span point[MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t place = focus ? focus[axis].lo : 0;
        point[axis] = (Span){place, place + 1};
        if (found < 2 && is_divided(shape, shares, axis))
            axes[found++] = axis;
    }
    bool across = found == 1 && axes[0] == shape->rank - 1;
    Strips rows = cut_strips(arena, shape, shares, across ? -1 : axes[0], focus);
    Strips columns = cut_strips(arena, shape, shares, across ? axes[0] : axes[1], focus);

    WriterMap *map = ARENA_NEW(arena, WriterMap, 1);
    *map = (WriterMap){rows.count, columns.count, rows.sizes, columns.sizes,
                       ARENA_NEW(arena, Patch, (size_t)rows.count * columns.count)};
    for (int i = 0; i < rows.count * columns.count; i++) {
        int64_t y = rows.starts[i / columns.count], x = columns.starts[i % columns.count];
        if (rows.axis >= 0)
            point[rows.axis] = (Span){y, y + 1};
        if (columns.axis >= 0)
            point[columns.axis] = (Span){x, x + 1};
        Patch *patch = &map->patches[i];
        patch->colour = owner(shape->rank, shares, point);
        if (focus && box_contains(shape->rank, focus, point) && patch->colour < 0) {
            bool corner = (rows.axis < 0 || y == focus[rows.axis].lo) &&
                          (columns.axis < 0 || x == focus[columns.axis].lo);
            *patch = (Patch){PATCH_FAULT, !corner ? NULL : patch->colour == PATCH_EMPTY ? "gap" : "overlap"};
        }
    }
    if (rows.count <= MOST_NAMED_ROWS && columns.count <= MOST_NAMED_COLUMNS)
        name_patches(map, shares);
    else if (shares->len > MOST_STRIPS)
        chequer_patches(map);
    return map;
}
