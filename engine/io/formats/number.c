/* A number in place of a file's name. Where the graph declares no type, it has that of a literal. */
#include "base/number.h"

#include "io/format.h"

static bool open_number(Origin *origin, GError **error)
{
    const char *text = origin->file.path;
    Number number = number_float(g_ascii_strtod(text, NULL));
    Scalar scalar = origin->declared.type.kind ? SCALAR_DOUBLE : SCALAR_FLOAT;
    gint64 whole;
    guint64 large;
    if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &whole, NULL)) {
        number = number_int(whole);
        scalar = whole == (int32_t)whole ? SCALAR_INT : SCALAR_LONG;
    } else if (g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &large, NULL)) {
        number = number_uint(large);
        scalar = SCALAR_ULONG;
    }
    origin->type = type_of(scalar);
    origin->decoded = pages_new(scalar_size(scalar), error);
    return origin->decoded && number_store(number, scalar, origin->decoded);
}

static char *refuse(const Origin *array G_GNUC_UNUSED)
{
    return g_strdup("an output takes the name of a file, not a number");
}

const Format number_format = {.name = "number", .open = open_number, .refuse = refuse};
