#include "job/link.h"

#include <string.h>

Link *link_new(const char *name, bool input)
{
    Link *link = g_new0(Link, 1);
    link->name = g_strdup(name);
    link->input = input;
    return link;
}

static void drop_data(Link *link)
{
    g_clear_pointer(&link->own, array_free);
    g_clear_pointer(&link->reader, reader_free);
    g_clear_pointer(&link->ragged, ragged_free);
    g_clear_pointer(&link->conversion, conversion_free);
    link->attached = false;
}

void link_reset(Link *link)
{
    drop_data(link);
    g_clear_pointer(&link->path, g_free);
    g_clear_pointer(&link->arena, arena_free);
    link->given = (cldag_array){0};
    link->record = (Type){0};
}

void link_take_array(Link *link, const cldag_array *array, Type record, Arena *arena)
{
    link->arena = arena;
    link->record = record;
    link->given = *array;
    link->given.type = arena_printf(arena, "%s", array->type);
    link->given.layout = NULL;
}

void link_free(Link *link)
{
    link_reset(link);
    g_free(link->name);
    g_free(link);
}

static bool same_declared(const Declared *a, const Declared *b)
{
    return a->type.kind == b->type.kind && (!a->type.kind || type_equal(a->type, b->type)) &&
           a->has_shape == b->has_shape && shape_equal(&a->shape, &b->shape) && a->channels == b->channels;
}

static const char *const ragged_suffixes[] = {"", ".offsets", ".shapes"};

const Array *link_ragged_part(const Link *link, const char *name)
{
    const Array *parts[] = {link->ragged->values, link->ragged->offsets, link->ragged->shapes};
    for (size_t i = 0; g_str_has_prefix(name, link->name) && i < G_N_ELEMENTS(parts); i++)
        if (g_str_equal(name + strlen(link->name), ragged_suffixes[i]))
            return parts[i];
    return NULL;
}

static bool describe_file(Link *link, const InputForm *form, Bindings *bindings, GError **error)
{
    Declared declared = {form->type, form->ranked, form->shape, form->channels};
    if (!(link->reader || link->ragged) || !same_declared(&declared, &link->declared)) {
        drop_data(link);
        link->declared = declared;
        if (form->ragged ? !(link->ragged = ragged_read(link->path, &declared, error))
                         : !(link->reader = reader_open(link->path, &declared, error)))
            return false;
    }
    if (link->reader)
        bindings_set_input(bindings, link->name, reader_type(link->reader), reader_shape(link->reader),
                           link->path);
    for (size_t i = 0; link->ragged && i < G_N_ELEMENTS(ragged_suffixes); i++) {
        g_autofree char *name = g_strconcat(link->name, ragged_suffixes[i], NULL);
        const Array *part = link_ragged_part(link, name);
        bindings_set_input(bindings, name, part->type, &part->shape, link->path);
    }
    return true;
}

static Shape given_shape(const Link *link)
{
    Shape shape = {.rank = link->given.rank};
    memcpy(shape.dims, link->given.shape, (size_t)shape.rank * sizeof *shape.dims);
    return shape;
}

/* Takes the lanes of the declared vector from the last axis of an array of scalars. */
static bool take_lanes(const Link *link, Type wanted, Type *type, Shape *shape, GError **error)
{
    if (shape->rank == 0 || shape->dims[shape->rank - 1] != wanted.lanes)
        return fail(error, ERROR_DATA, "input '%s' is %s, so the last axis of its array must be %d",
                    link->name, type_name(wanted), wanted.lanes);
    shape->rank--;
    type->lanes = wanted.lanes;
    return true;
}

static bool plan_conversion(Link *link, Type from, Type to, GError **error)
{
    if (!(link->conversion = conversion_new(from, to, &(File){link->name, -1}, error)))
        return false;
    if (conversion_is_copy(link->conversion))
        g_clear_pointer(&link->conversion, conversion_free);
    return !link->conversion || !link->given.memory ||
           fail(error, ERROR_USAGE,
                "input '%s' is %s, but its OpenCL buffer holds %s\n  only host data is converted", link->name,
                type_name(to), link->given.type);
}

static bool describe_array(Link *link, Type wanted, Bindings *bindings, GError **error)
{
    drop_data(link);
    bool exact = wanted.kind && !link->record.kind && g_str_equal(link->given.type, type_name(wanted));
    Type type = exact ? wanted : link->record.kind ? link->record : type_parse(link->given.type);
    Shape shape = given_shape(link);
    size_t bytes;
    if (!type.kind)
        return fail(error, ERROR_USAGE, "the array for '%s' has the unknown type '%s'", link->name,
                    link->given.type);
    if (!shape_bytes(&shape, type_size(type), &bytes))
        return fail(error, ERROR_USAGE, "the array for '%s' has a negative or impossibly large shape",
                    link->name);
    if (!wanted.kind && type.kind == TYPE_RECORD)
        return fail(error, ERROR_USAGE,
                    "the array for '%s' holds structs\n  declare a <struct> as that input's type",
                    link->name);
    if (wanted.kind && !exact) {
        if ((wanted.kind == TYPE_RECORD) != (type.kind == TYPE_RECORD) ||
            (type.kind == TYPE_NUMBER && type.lanes > 1))
            return fail(error, ERROR_DATA, "input '%s' is %s, but its array is %s", link->name,
                        type_name(wanted), link->given.type);
        bool lanes = wanted.kind == TYPE_NUMBER && wanted.lanes > 1;
        if ((lanes && !take_lanes(link, wanted, &type, &shape, error)) ||
            !plan_conversion(link, type, wanted, error))
            return false;
    }
    bindings_set_input(bindings, link->name, wanted.kind ? wanted : type, &shape, NULL);
    return true;
}

bool link_describe(Link *link, const Document *document, Bindings *bindings, GError **error)
{
    if (!link_is_bound(link))
        return true;
    /* The tables of a ragged input have no declaration of their own. */
    InputForm form = {.type = type_of(SCALAR_LONG)};
    if (!strchr(link->name, '.') && !document_input_form(document, bindings, link->name, &form, error))
        return false;
    return link->path ? describe_file(link, &form, bindings, error)
                      : describe_array(link, form.type, bindings, error);
}

static bool check_output_array(const Link *link, GError **error)
{
    const Buffer *buffer = link->buffer;
    Shape shape = given_shape(link);
    if (g_str_equal(link->given.type, type_name(buffer->type)) && shape_equal(&shape, &buffer->shape))
        return true;
    g_autofree char *has = shape_text(&shape);
    g_autofree char *needs = shape_text(&buffer->shape);
    return fail(error, ERROR_USAGE, "output '%s' is %s %s, but its array is %s %s", link->name,
                type_name(buffer->type), needs, link->given.type, has);
}

static bool make_room(Link *link, GError **error)
{
    const Buffer *buffer = link->buffer;
    if (!link->own && link->lender)
        link->own = array_over(buffer->type, &buffer->shape, link->lender->own->data);
    return link->own || (link->own = array_new(buffer->type, &buffer->shape, error));
}

static bool convert(Link *link, GError **error)
{
    Misfit misfit;
    char text[NUMBER_TEXT_SIZE];
    return conversion_run(link->conversion, link->given.data, link->own->data,
                          (size_t)shape_count(&link->own->shape), &misfit) ||
           fail(error, ERROR_DATA, "element %zu of the array for '%s' is %s, which %s cannot hold",
                misfit.element, link->name, number_text(misfit.value, misfit.from, text),
                scalar_name(misfit.to));
}

static bool read_file(Link *link, GError **error)
{
    if (link->own && !link->spent)
        return true;
    link->spent = !make_room(link, error) || !reader_read(link->reader, link->own->data, error);
    return !link->spent;
}

bool link_load(Link *link, GError **error)
{
    if (link->lender && !link->lender->own && !read_file(link->lender, error))
        return false;
    if (!link->input)
        return link_has_array(link) ? check_output_array(link, error) : make_room(link, error);
    if (link->conversion)
        return make_room(link, error) && convert(link, error);
    return !link->reader || read_file(link, error);
}

void *link_host(const Link *link)
{
    return link->own ? link->own->data : link->given.data;
}

Calibration links_calibration(const GPtrArray *links, const Buffer *output)
{
    g_autofree Calibrated *inputs = g_new(Calibrated, links->len);
    const Calibrated *like = NULL;
    size_t count = 0;
    FOR_EACH (const Link, link, links) {
        if (!link->input || !link->reader)
            continue;
        if (g_strcmp0(output->like, link->name) == 0)
            like = &inputs[count];
        inputs[count++] =
            (Calibrated){shape_with_lanes(reader_shape(link->reader), reader_type(link->reader)),
                         *reader_calibration(link->reader)};
    }
    Shape shape = shape_with_lanes(&output->shape, output->type);
    return calibration_pass(&shape, inputs, count, like);
}
