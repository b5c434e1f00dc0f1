/* The input follows a file's name. Whatever it selects lies inside the array. */
#include "fuzz.h"

#include "io/location.h"
#include "io/selection.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *name = g_strdup_printf("a.h5%.*s", (int)size, size ? (const char *)data : "");
    g_auto(Location) location = location_parse(name);
    REQUIRE(g_str_has_prefix(name, location.file));
    const Shape shape = {4, {5, 1, 70, 3}};
    Selection selection = selection_of_all(&shape);
    if (!location.slice || !selection_slice(&selection, location.slice, name, NULL))
        return 0;
    REQUIRE(selection.shape.rank == shape.rank - slice_dropped_axes(location.slice));
    if (shape_count(&selection.shape) == 0)
        return 0;
    Transfer transfer = transfer_new(&selection, shape.rank, name, 0);
    for (int axis = 0; axis < shape.rank; axis++) {
        Indices indices = transfer.axes[axis];
        REQUIRE(indices.start >= 0 && indices.start + (indices.count - 1) * indices.step < shape.dims[axis]);
    }
    return 0;
}
