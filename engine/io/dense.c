#include "io/dense.h"

#include "io/format.h"
#include "io/rearrange.h"

static Shape box_shape(int rank, const Span *box)
{
    Shape shape = {rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = box[axis].hi - box[axis].lo;
    return shape;
}

bool dense_read_box(const DenseFile *array, const Span *box, void *into, GError **error)
{
    Record bytes = {.size = array->element_size};
    Origin origin = {.format = &raw_format,
                     .file = array->file,
                     .start = array->start,
                     .shape = array->shape,
                     .type = {.kind = TYPE_RECORD, .record = &bytes}};
    Shape shape = box_shape(array->shape.rank, box);
    Selection selection = selection_of_all(&shape);
    for (int axis = 0; axis < shape.rank; axis++)
        selection.first[axis] = box[axis].lo;
    Transfer transfer = transfer_new(&selection, shape.rank, into, array->element_size);
    return shape_count(&shape) == 0 || origin_read(&origin, &transfer, error);
}

bool dense_write_box(const DenseFile *array, const Span *box, const void *from, GError **error)
{
    Shape shape = box_shape(array->shape.rank, box);
    int64_t strides[MAX_RANK], run = 1;
    dense_strides(&array->shape, array->element_size, strides);
    /* The box lies in runs that reach from the last axis up to the first that it cuts. */
    int outer_axes = shape.rank;
    while (outer_axes > 0) {
        run *= shape.dims[--outer_axes];
        if (shape.dims[outer_axes] < array->shape.dims[outer_axes])
            break;
    }
    size_t bytes = (size_t)run * array->element_size;
    for (int64_t i = 0, runs = run ? shape_count(&shape) / run : 0; i < runs; i++) {
        int64_t offset = array->start, rest = i;
        for (int axis = shape.rank - 1; axis >= 0; axis--) {
            int64_t length = axis < outer_axes ? shape.dims[axis] : 1;
            offset += (box[axis].lo + rest % length) * strides[axis];
            rest /= length;
        }
        if (!file_write(&array->file, offset, (const char *)from + (size_t)i * bytes, bytes, error))
            return false;
    }
    return true;
}

/* Sets the strides of a piece, and returns where the box starts in it. */
static int64_t place_in(int rank, size_t element_size, const Span *box, const Span *piece, int64_t *strides)
{
    Shape shape = box_shape(rank, piece);
    dense_strides(&shape, element_size, strides);
    int64_t offset = 0;
    for (int axis = 0; axis < rank; axis++)
        offset += (box[axis].lo - piece[axis].lo) * strides[axis];
    return offset;
}

void dense_copy_box(int rank, size_t element_size, const Span *box, const void *from, const Span *from_box,
                    void *to, const Span *to_box)
{
    Shape shape = box_shape(rank, box);
    int64_t from_strides[MAX_RANK], to_strides[MAX_RANK];
    int64_t from_offset = place_in(rank, element_size, box, from_box, from_strides);
    int64_t to_offset = place_in(rank, element_size, box, to_box, to_strides);
    if (shape_count(&shape) > 0)
        rearrange_block(&shape, element_size, (const char *)from + from_offset, from_strides,
                        (char *)to + to_offset, to_strides);
}
