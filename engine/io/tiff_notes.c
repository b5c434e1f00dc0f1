#include "io/tiff.h"

#include <jansson.h>
#include <string.h>

static Shape noted_shape(const json_t *lengths)
{
    Shape shape = {0};
    if (json_array_size(lengths) > MAX_RANK)
        return shape;
    for (size_t axis = 0; axis < json_array_size(lengths); axis++)
        shape.dims[shape.rank++] = MAX(json_integer_value(json_array_get(lengths, axis)), 0);
    size_t count = 0;
    return shape_bytes(&shape, 1, &count) && count > 0 ? shape : (Shape){0};
}

TiffNotes tiff_notes(TIFF *tiff)
{
    const char *description = "";
    TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
    const char *images = g_str_has_prefix(description, "ImageJ=") ? strstr(description, "\nimages=") : NULL;
    json_auto_t *noted = json_loads(description, 0, NULL);
    return (TiffNotes){noted_shape(json_object_get(noted, "shape")),
                       json_is_true(json_object_get(noted, "truncated")),
                       images ? g_ascii_strtoll(strchr(images, '=') + 1, NULL, 10) : 0};
}
