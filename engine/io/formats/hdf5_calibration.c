/* A dataset's axes: HDF5's own labels, NeXus's axes, the element_size_um of Fiji and ilastik, and cldag's
 * attributes for what those cannot say. Its other attributes pass to an output that is like it. */
#include "io/formats/hdf5.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

enum { MOST_VALUES = 64, MOST_COORDINATES = 1 << 20 };

static hid_t open_attribute(Hdf5Turn *turn, hid_t object, const char *name, size_t *count)
{
    *count = 0;
    if (h5.H5Aexists(object, name) <= 0)
        return H5I_INVALID_HID;
    hid_t attribute = hdf5_hold(turn, h5.H5Aopen(object, name, H5P_DEFAULT));
    hssize_t points = h5.H5Sget_simple_extent_npoints(hdf5_hold(turn, h5.H5Aget_space(attribute)));
    *count = points > 0 && points <= MOST_VALUES ? (size_t)points : 0;
    return attribute;
}

GStrv hdf5_texts(Hdf5Turn *turn, hid_t object, const char *name)
{
    size_t count = 0;
    hid_t attribute = open_attribute(turn, object, name, &count);
    hid_t type = count ? hdf5_hold(turn, h5.H5Aget_type(attribute)) : H5I_INVALID_HID;
    GStrv texts = g_new0(char *, count + 1);
    if (!count || h5.H5Tget_class(type) != H5T_STRING || h5.H5Tget_size(type) > LARGEST_RECORD)
        return texts;
    bool is_variable = h5.H5Tis_variable_str(type) > 0;
    size_t size = is_variable ? sizeof(char *) : h5.H5Tget_size(type);
    g_autofree char **values = g_malloc0(count * size);
    if (h5.H5Aread(attribute, type, values) < 0)
        return texts;
    for (size_t i = 0; i < count; i++) {
        texts[i] =
            is_variable ? g_strdup(values[i] ? values[i] : "") : g_strndup((char *)values + i * size, size);
        if (is_variable)
            h5.H5free_memory(values[i]);
    }
    return texts;
}

static int read_numbers(Hdf5Turn *turn, hid_t object, const char *name, double *numbers)
{
    size_t count = 0;
    hid_t attribute = open_attribute(turn, object, name, &count);
    return count && h5.H5Aread(attribute, *h5.H5T_NATIVE_DOUBLE_g, numbers) >= 0 ? (int)count : 0;
}

/* A list of coordinates gives a step only if it is even. */
static void read_coordinates(Hdf5Turn *turn, hid_t group, const char *name, int64_t length, AxisScale *axis)
{
    axis_describe(axis, name, 0, NULL);
    hid_t dataset = hdf5_hold(turn, h5.H5Dopen2(group, name, H5P_DEFAULT));
    hssize_t count = h5.H5Sget_simple_extent_npoints(hdf5_hold(turn, h5.H5Dget_space(dataset)));
    if (count != length || count < 2 || count > MOST_COORDINATES)
        return;
    g_autofree double *values = g_new0(double, (size_t)count);
    if (h5.H5Dread(dataset, *h5.H5T_NATIVE_DOUBLE_g, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
        return;
    double step = (values[count - 1] - values[0]) / (double)(count - 1);
    for (hssize_t i = 0; i < count; i++)
        if (!(fabs(values[0] + (double)i * step - values[i]) <= fabs(step) / 100))
            return;
    g_auto(GStrv) units = hdf5_texts(turn, dataset, "units");
    axis_describe(axis, name, step, *units);
    axis->position = values[0];
}

static void read_nexus_axes(Hdf5Turn *turn, hid_t file, const char *path, Origin *origin)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    hid_t group = hdf5_hold(turn, h5.H5Oopen(file, folder, H5P_DEFAULT));
    g_auto(GStrv) signal = hdf5_texts(turn, group, "signal");
    g_auto(GStrv) axes = hdf5_texts(turn, group, "axes");
    if (g_strcmp0(*signal, name) != 0 || (int)g_strv_length(axes) != origin->shape.rank)
        return;
    for (int axis = 0; axis < origin->shape.rank; axis++)
        if (!g_str_equal(axes[axis], "."))
            read_coordinates(turn, group, axes[axis], origin->shape.dims[axis],
                             &origin->calibration.axes[axis]);
}

typedef struct {
    Hdf5Turn *turn;
    json_t *notes;
} Noting;

/* Only texts and numbers, alone or in a short list, are taken. */
static herr_t note_attribute(hid_t object, const char *name, const H5A_info_t *info G_GNUC_UNUSED, void *data)
{
    const Noting *noting = data;
    Hdf5Turn *turn = noting->turn;
    size_t count = 0;
    hid_t attribute = open_attribute(turn, object, name, &count);
    int rank = h5.H5Sget_simple_extent_ndims(hdf5_hold(turn, h5.H5Aget_space(attribute)));
    H5T_class_t kind = h5.H5Tget_class(hdf5_hold(turn, h5.H5Aget_type(attribute)));
    if (count == 0 || rank > 1 || attribute_is_local(name))
        return 0;
    g_auto(GStrv) texts = hdf5_texts(turn, object, name);
    int64_t integers[MOST_VALUES];
    double reals[MOST_VALUES];
    bool has_integers = kind == H5T_INTEGER && h5.H5Aread(attribute, *h5.H5T_NATIVE_INT64_g, integers) >= 0;
    bool has_reals = kind == H5T_FLOAT && read_numbers(turn, object, name, reals);
    json_auto_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, *texts         ? json_string(texts[i])
                                    : has_integers ? json_integer(integers[i])
                                    : has_reals    ? json_real(reals[i])
                                                   : NULL);
    if (json_array_size(list) == count)
        json_object_set(noting->notes, name, rank ? list : json_array_get(list, 0));
    return 0;
}

static bool may_be_length(const AxisScale *axis)
{
    return !axis_letter(axis) || strchr("ZYX", axis_letter(axis));
}

void hdf5_read_calibration(Hdf5Turn *turn, hid_t file, const char *path, hid_t dataset, Origin *origin)
{
    AxisScale *axes = origin->calibration.axes;
    int rank = origin->shape.rank;
    json_auto_t *notes = json_object();
    h5.H5Aiterate2(dataset, H5_INDEX_NAME, H5_ITER_INC, NULL, note_attribute, &(Noting){turn, notes});
    if (json_object_size(notes))
        origin->calibration.attributes = arena_adopt(origin->arena, json_dumps(notes, 0), free);
    read_nexus_axes(turn, file, path, origin);
    g_auto(GStrv) labels = hdf5_texts(turn, dataset, "DIMENSION_LABELS");
    for (int axis = 0; (int)g_strv_length(labels) == rank && axis < rank; axis++)
        axis_describe(&axes[axis], labels[axis], axes[axis].step, axes[axis].unit);
    double steps[MOST_VALUES], positions[MOST_VALUES] = {0};
    g_auto(GStrv) units = hdf5_texts(turn, dataset, "axis_units");
    if (read_numbers(turn, dataset, "axis_steps", steps) == rank && (int)g_strv_length(units) == rank) {
        read_numbers(turn, dataset, "axis_positions", positions);
        for (int axis = 0; axis < rank; axis++) {
            axis_describe(&axes[axis], axes[axis].name, steps[axis], units[axis]);
            axes[axis].position = positions[axis];
        }
        return;
    }
    int sizes = read_numbers(turn, dataset, "element_size_um", steps);
    for (int axis = rank - 1; axis >= 0 && sizes > 0; axis--)
        if (may_be_length(&axes[axis]))
            axis_describe(&axes[axis], axes[axis].name, steps[--sizes], "um");
}

/* A count of 0 is one value with no axis. */
static bool write_attribute(Hdf5Turn *turn, hid_t dataset, const char *name, hid_t type, int count,
                            const void *values)
{
    hid_t space = hdf5_hold(turn, h5.H5Screate_simple(count > 0, &(hsize_t){(hsize_t)count}, NULL));
    hid_t attribute = hdf5_hold(turn, h5.H5Acreate2(dataset, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    return attribute >= 0 && h5.H5Awrite(attribute, type, values) >= 0;
}

/* What is not one value or a list of one kind is written as its JSON. */
static bool write_note(Hdf5Turn *turn, hid_t dataset, const char *name, const json_t *value, hid_t text_type)
{
    size_t listed = json_array_size(value), count = listed ? listed : 1, texts = 0, integers = 0, numbers = 0;
    const char *as_texts[MOST_VALUES];
    int64_t as_integers[MOST_VALUES];
    double as_reals[MOST_VALUES];
    for (size_t i = 0; i < MIN(count, MOST_VALUES); i++) {
        const json_t *item = listed ? json_array_get(value, i) : value;
        texts += (as_texts[i] = json_string_value(item)) != NULL;
        as_integers[i] = json_integer_value(item);
        as_reals[i] = json_number_value(item);
        integers += json_is_integer(item);
        numbers += json_is_number(item);
    }
    if (texts == count)
        return write_attribute(turn, dataset, name, text_type, (int)listed, as_texts);
    if (numbers == count)
        return integers == count
                   ? write_attribute(turn, dataset, name, *h5.H5T_NATIVE_INT64_g, (int)listed, as_integers)
                   : write_attribute(turn, dataset, name, *h5.H5T_NATIVE_DOUBLE_g, (int)listed, as_reals);
    g_autofree char *json = json_dumps(value, JSON_ENCODE_ANY);
    return write_attribute(turn, dataset, name, text_type, 0, &json);
}

bool hdf5_write_calibration(Hdf5Turn *turn, hid_t dataset, const Origin *array)
{
    const char *labels[MAX_RANK], *units[MAX_RANK];
    double steps[MAX_RANK], positions[MAX_RANK], sizes[MAX_RANK];
    int rank = array->shape.rank, size_count = 0;
    bool has_labels = false, has_steps = false;
    for (int i = 0; i < rank; i++) {
        const AxisScale *axis = &array->calibration.axes[i];
        has_labels |= *(labels[i] = axis->name) != '\0';
        has_steps |= (steps[i] = axis->step) != 0;
        units[i] = axis->unit;
        positions[i] = axis->position;
        AxisScale one = *axis;
        one.step = 1;
        if (axis_metres(axis) != 0)
            sizes[size_count++] = axis->step * (axis_metres(&one) / 1e-6);
    }
    hid_t text = hdf5_hold(turn, h5.H5Tcopy(*h5.H5T_C_S1_g)), number = *h5.H5T_NATIVE_DOUBLE_g;
    h5.H5Tset_size(text, H5T_VARIABLE);
    if (has_labels && !write_attribute(turn, dataset, "DIMENSION_LABELS", text, rank, labels))
        return false;
    h5.H5Tset_cset(text, H5T_CSET_UTF8);
    json_auto_t *notes =
        array->calibration.attributes ? json_loads(array->calibration.attributes, 0, NULL) : NULL;
    const char *name;
    json_t *value;
    json_object_foreach(notes, name, value)
    {
        if (*name && !write_note(turn, dataset, name, value, text))
            return false;
    }
    return (!size_count || write_attribute(turn, dataset, "element_size_um", number, size_count, sizes)) &&
           (!has_steps || (write_attribute(turn, dataset, "axis_steps", number, rank, steps) &&
                           write_attribute(turn, dataset, "axis_units", text, rank, units) &&
                           write_attribute(turn, dataset, "axis_positions", number, rank, positions)));
}
