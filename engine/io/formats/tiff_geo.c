/* GeoTIFF's tags, which place an image on a map. They pass, among its attributes, to an output that is like
 * it. */
#include "io/formats/tiff.h"

#include <jansson.h>
#include <string.h>

#define KEY "geotiff"

enum { TIE_POINT_SIZE = 6 };

static const TIFFFieldInfo tags[] = {
    {33550, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_DOUBLE, FIELD_CUSTOM, true, true, "ModelPixelScale"},
    {33922, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_DOUBLE, FIELD_CUSTOM, true, true, "ModelTiepoint"},
    {34264, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_DOUBLE, FIELD_CUSTOM, true, true, "ModelTransformation"},
    {34735, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_SHORT, FIELD_CUSTOM, true, true, "GeoKeyDirectory"},
    {34736, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_DOUBLE, FIELD_CUSTOM, true, true, "GeoDoubleParams"},
    {34737, TIFF_VARIABLE2, TIFF_VARIABLE2, TIFF_ASCII, FIELD_CUSTOM, true, true, "GeoAsciiParams"},
};

/* Another library in the process may have told libtiff of the tag, with another form of count. */
static bool has_our_form(TIFF *tiff, const TIFFFieldInfo *tag)
{
    const TIFFField *field = TIFFFindField(tiff, tag->field_tag, TIFF_ANY);
    return field && TIFFFieldDataType(field) == tag->field_type &&
           TIFFFieldSetGetCountSize(field) == sizeof(uint32_t);
}

const char *tiff_read_geography(Arena *arena, TIFF *tiff)
{
    json_auto_t *found = json_object();
    for (const TIFFFieldInfo *tag = tags; tag < tags + G_N_ELEMENTS(tags); tag++) {
        uint32_t count = 0;
        const void *values = NULL;
        if (!has_our_form(tiff, tag) || !TIFFGetField(tiff, tag->field_tag, &count, &values) || count == 0)
            continue;
        json_t *list =
            tag->field_type == TIFF_ASCII ? json_stringn(values, strnlen(values, count)) : json_array();
        for (uint32_t i = 0; tag->field_type != TIFF_ASCII && i < count; i++)
            json_array_append_new(list, tag->field_type == TIFF_SHORT
                                            ? json_integer(((const uint16_t *)values)[i])
                                            : json_real(((const double *)values)[i]));
        json_object_set_new(found, tag->field_name, list);
    }
    json_auto_t *attributes = json_object_size(found) ? json_pack("{sO}", KEY, found) : NULL;
    return attributes ? arena_adopt(arena, json_dumps(attributes, 0), free) : NULL;
}

/* A tie point starts with its column and row, and a row of the matrix ends with its offset. */
static void follow_crop(const TIFFFieldInfo *tag, double *values, size_t count, const AxisScale *y,
                        const AxisScale *x)
{
    for (size_t i = 0; g_str_equal(tag->field_name, "ModelTiepoint") && i + 1 < count; i += TIE_POINT_SIZE) {
        values[i] -= (double)x->first;
        values[i + 1] -= (double)y->first;
    }
    for (size_t i = 0; g_str_equal(tag->field_name, "ModelTransformation") && i + 3 < count; i += 4)
        values[i + 3] += values[i] * (double)x->first + values[i + 1] * (double)y->first;
}

void tiff_write_geography(TIFF *tiff, const Calibration *calibration, int y_axis)
{
    const AxisScale *y = &calibration->axes[y_axis], *x = y + 1;
    json_auto_t *attributes = calibration->attributes ? json_loads(calibration->attributes, 0, NULL) : NULL;
    const json_t *given = json_object_get(attributes, KEY);
    if (!given || axis_letter(y) != 'Y' || axis_letter(x) != 'X' || y->source > x->source || y->stride != 1 ||
        x->stride != 1)
        return;
    TIFFMergeFieldInfo(tiff, tags, G_N_ELEMENTS(tags));
    for (const TIFFFieldInfo *tag = tags; tag < tags + G_N_ELEMENTS(tags); tag++) {
        const json_t *list = json_object_get(given, tag->field_name);
        size_t count = json_array_size(list);
        g_autofree double *reals = g_new(double, count);
        g_autofree uint16_t *shorts = g_new(uint16_t, count);
        for (size_t i = 0; i < count; i++) {
            reals[i] = json_number_value(json_array_get(list, i));
            shorts[i] = (uint16_t)json_integer_value(json_array_get(list, i));
        }
        follow_crop(tag, reals, count, y, x);
        const void *values = tag->field_type == TIFF_ASCII   ? (const void *)json_string_value(list)
                             : tag->field_type == TIFF_SHORT ? (void *)shorts
                                                             : reals;
        if (values && has_our_form(tiff, tag))
            TIFFSetField(tiff, tag->field_tag,
                         (uint32_t)(tag->field_type == TIFF_ASCII ? json_string_length(list) + 1 : count),
                         values);
    }
}
