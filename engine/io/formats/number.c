/* Numbers in place of a file's name. Where the graph declares no type, they have that of a literal. */
#include "base/number.h"

#include "io/format.h"

/* Widens *scalar to one that holds the number. */
static Number read_literal(const char *text, Scalar floats, Scalar *scalar)
{
    gint64 whole;
    guint64 large;
    bool is_signed = g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &whole, NULL);
    bool is_large = !is_signed && g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &large, NULL);
    Scalar own = is_large                  ? SCALAR_ULONG
                 : !is_signed              ? floats
                 : whole == (int32_t)whole ? SCALAR_INT
                                           : SCALAR_LONG;
    *scalar = MAX(*scalar, own);
    return is_signed  ? number_int(whole)
           : is_large ? number_uint(large)
                      : number_float(g_ascii_strtod(text, NULL));
}

static bool open_numbers(Origin *origin, GError **error)
{
    g_auto(GStrv) texts = g_strsplit(origin->file.path, ",", -1);
    size_t count = g_strv_length(texts);
    Number *numbers = ARENA_NEW(origin->arena, Number, count);
    Scalar scalar = SCALAR_INT;
    for (size_t i = 0; i < count; i++)
        numbers[i] = read_literal(g_strstrip(texts[i]),
                                  origin->declared.type.kind ? SCALAR_DOUBLE : SCALAR_FLOAT, &scalar);
    origin->type = type_of(scalar);
    origin->shape = (Shape){count > 1, {(int64_t)count}};
    /* 1,5 may be meant as one number, so it is a list only where the graph asks for one. */
    if (count > 1 && origin->declared.type.lanes < 2 &&
        !(origin->declared.has_shape && origin->declared.shape.rank > 0))
        return file_fail(&origin->file, error,
                         "a list of numbers needs an input that declares its shape\n"
                         "write a single number with a decimal point");
    char *values = origin->decoded = pages_new(origin_bytes(origin), error);
    for (size_t i = 0; values && i < count; i++)
        if (!number_store(numbers[i], scalar, values + i * scalar_size(scalar)))
            return file_fail(&origin->file, error, "no one type holds all of these numbers");
    return values != NULL;
}

static char *refuse(const Origin *array G_GNUC_UNUSED)
{
    return g_strdup("an output takes the name of a file, not a number");
}

const Format number_format = {.name = "number", .open = open_numbers, .refuse = refuse};
