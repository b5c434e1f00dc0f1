/* A Zarr array's axes: xarray's names, OME-Zarr's scales, and cldag's attributes for steps. */
#include "io/formats/zarr.h"

static double number_at(const json_t *list, int axis)
{
    return json_number_value(json_array_get(list, (size_t)axis));
}

static const char *text_at(const json_t *list, int axis)
{
    return json_string_value(json_array_get(list, (size_t)axis));
}

void zarr_read_calibration(const json_t *attributes, const json_t *names, Origin *origin)
{
    json_auto_t *notes = json_object();
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)attributes, key, value)
    {
        if (!attribute_is_local(key))
            json_object_set(notes, key, value);
    }
    if (json_object_size(notes))
        origin->calibration.attributes = arena_adopt(origin->arena, json_dumps(notes, 0), free);
    for (int i = 0; i < origin->shape.rank; i++) {
        AxisScale *axis = &origin->calibration.axes[i];
        axis_describe(axis, text_at(names ? names : json_object_get(attributes, "_ARRAY_DIMENSIONS"), i),
                      number_at(json_object_get(attributes, "axis_steps"), i),
                      text_at(json_object_get(attributes, "axis_units"), i));
        axis->position = number_at(json_object_get(attributes, "axis_positions"), i);
    }
}

static void transform(const json_t *owner, int i, AxisScale *axis)
{
    const json_t *transforms = json_object_get(owner, "coordinateTransformations");
    for (size_t t = 0; t < json_array_size(transforms); t++) {
        const json_t *scale = json_object_get(json_array_get(transforms, t), "scale");
        if (scale) {
            axis->step *= number_at(scale, i);
            axis->position *= number_at(scale, i);
        }
        axis->position += number_at(json_object_get(json_array_get(transforms, t), "translation"), i);
    }
}

void zarr_read_ome_calibration(const json_t *multiscale, Origin *origin)
{
    const json_t *axes = json_object_get(multiscale, "axes");
    for (int i = 0; (int)json_array_size(axes) == origin->shape.rank && i < origin->shape.rank; i++) {
        const json_t *described = json_array_get(axes, (size_t)i), *name = json_object_get(described, "name");
        const char *unit = json_string_value(json_object_get(described, "unit"));
        AxisScale *axis = &origin->calibration.axes[i];
        *axis = (AxisScale){.step = 1};
        transform(json_array_get(json_object_get(multiscale, "datasets"), 0), i, axis);
        transform(multiscale, i, axis);
        axis_describe(axis, json_string_value(name ? name : described),
                      unit || axis->step != 1 ? axis->step : 0, unit);
    }
}

json_t *zarr_attributes(const Origin *array)
{
    json_auto_t *names = json_array(), *steps = json_array(), *units = json_array(),
                *positions = json_array();
    bool has_names = false, has_steps = false;
    for (int i = 0; i < array->shape.rank; i++) {
        const AxisScale *axis = &array->calibration.axes[i];
        has_names |= *axis->name != '\0';
        has_steps |= axis->step != 0;
        json_array_append_new(names, *axis->name ? json_string(axis->name) : json_sprintf("dim_%d", i));
        json_array_append_new(steps, json_real(axis->step));
        json_array_append_new(units, json_string(axis->unit));
        json_array_append_new(positions, json_real(axis->position));
    }
    json_t *attributes =
        json_loads(array->calibration.attributes ? array->calibration.attributes : "{}", 0, NULL);
    if (has_steps)
        json_object_update_new(attributes, json_pack("{sOsOsO}", "axis_steps", steps, "axis_units", units,
                                                     "axis_positions", positions));
    if (has_names)
        json_object_set(attributes, "_ARRAY_DIMENSIONS", names);
    return attributes;
}
