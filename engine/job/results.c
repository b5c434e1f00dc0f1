#include "job/results.h"

#include <math.h>
#include <string.h>

enum { ELEMENTS_PER_ROUNDING = 1000 };

GPtrArray *results_copy(const cldag_job *job, GError **error)
{
    g_autoptr(GPtrArray) copies = g_ptr_array_new_with_free_func((GDestroyNotify)array_free);
    FOR_EACH (const Link, link, job->links) {
        if (link->input || !link->buffer)
            continue;
        if (link->given.memory) {
            fail(error, ERROR_USAGE, "output '%s' must be in host memory to be compared", link->name);
            return NULL;
        }
        Array *copy = array_new(link->buffer->type, &link->buffer->shape, error);
        if (!copy)
            return NULL;
        if (array_bytes(copy) > 0)
            memcpy(copy->data, link_host(link), array_bytes(copy));
        g_ptr_array_add(copies, copy);
    }
    return g_steal_pointer(&copies);
}

static Number part_of(const void *data, Type type, int64_t element, Part part)
{
    return number_load(part.scalar, (const char *)data + (size_t)element * type_size(type) + part.offset);
}

static double largest_float(const Array *array)
{
    double largest = 0;
    for (int i = 0; i < type_part_count(array->type); i++) {
        Part part = type_part(array->type, i);
        for (int64_t at = 0, count = shape_count(&array->shape); scalar_is_float(part.scalar) && at < count;
             at++) {
            double size = fabs(part_of(array->data, array->type, at, part).f);
            if (isfinite(size))
                largest = MAX(largest, size);
        }
    }
    return largest;
}

typedef struct {
    double tolerance, scale;
    int64_t roundings_left;
} Leeway;

static bool agree(Leeway *leeway, Scalar scalar, Number a, Number b)
{
    if (!scalar_is_float(scalar))
        return a.u == b.u || ((a.u - b.u == 1 || b.u - a.u == 1) && leeway->roundings_left-- > 0);
    double usual = scalar == SCALAR_HALF ? 4e-3 : scalar == SCALAR_FLOAT ? 1e-4 : 1e-6;
    return a.f == b.f || (isnan(a.f) && isnan(b.f)) ||
           fabs(a.f - b.f) <= (leeway->tolerance > 0 ? leeway->tolerance : usual) * leeway->scale;
}

static bool arrays_differ(const Array *earlier, const void *now, double tolerance, Difference *difference)
{
    if (array_bytes(earlier) == 0 || !memcmp(earlier->data, now, array_bytes(earlier)))
        return false;
    int64_t count = shape_count(&earlier->shape);
    Leeway leeway = {tolerance, largest_float(earlier), count / ELEMENTS_PER_ROUNDING};
    for (int64_t at = 0; at < count; at++) {
        for (int i = 0; i < type_part_count(earlier->type); i++) {
            Part part = type_part(earlier->type, i);
            Number a = part_of(earlier->data, earlier->type, at, part),
                   b = part_of(now, earlier->type, at, part);
            if (!agree(&leeway, part.scalar, a, b)) {
                *difference = (Difference){difference->output, false, at, part.scalar, a, b};
                return true;
            }
        }
    }
    return false;
}

bool results_differ(const cldag_job *job, const GPtrArray *earlier, double tolerance, Difference *difference)
{
    guint next = 0;
    FOR_EACH (const Link, link, job->links) {
        if (link->input || !link->buffer)
            continue;
        const Array *array = next < earlier->len ? earlier->pdata[next++] : NULL;
        const Buffer *output = link->buffer;
        *difference = (Difference){output, !array || !type_equal(array->type, output->type) ||
                                               !shape_equal(&array->shape, &output->shape)};
        if (difference->reshaped || arrays_differ(array, link_host(link), tolerance, difference))
            return true;
    }
    return false;
}

void difference_place(const Difference *difference, Span box[MAX_RANK])
{
    const Shape *shape = &difference->output->shape;
    int64_t rest = difference->element;
    for (int axis = shape->rank - 1; axis >= 0; rest /= shape->dims[axis--])
        box[axis] = (Span){rest % shape->dims[axis], rest % shape->dims[axis] + 1};
}

char *difference_text(const Difference *difference)
{
    const Buffer *output = difference->output;
    if (difference->reshaped)
        return g_strdup_printf("%s has another type or shape", output->name);
    Span box[MAX_RANK];
    difference_place(difference, box);
    GString *text = g_string_new(output->name);
    for (int axis = 0; axis < output->shape.rank; axis++)
        g_string_append_printf(text, "%s%" G_GINT64_FORMAT, axis ? ", " : "[", box[axis].lo);
    char now[NUMBER_TEXT_SIZE], earlier[NUMBER_TEXT_SIZE];
    g_string_append_printf(text, "%s is %s instead of %s", output->shape.rank ? "]" : "",
                           number_text(difference->now, difference->scalar, now),
                           number_text(difference->earlier, difference->scalar, earlier));
    return g_string_free(text, false);
}
