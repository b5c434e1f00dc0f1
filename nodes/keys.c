#include "keys.h"

#include "launch.h"

#include <inttypes.h>

Scalar key_scalar(Scalar scalar)
{
    return scalar_is_float(scalar) ? scalar_integer(scalar_size(scalar), true) : scalar;
}

/* Turns the bits of a float into a signed integer of the same order, and back. */
static const char *flip_text(Steps *steps, const char *bits, Scalar key)
{
    int top = 8 * (int)scalar_size(key) - 1;
    return TEXT(steps, "(%s ^ %s >> %d & %" PRId64 ")", bits, bits, top, INT64_MAX >> (63 - top));
}

const char *key_text(Steps *steps, const char *value, Scalar scalar)
{
    if (!scalar_is_float(scalar))
        return value;
    Scalar key = key_scalar(scalar);
    const char *bits = TEXT(steps, "as_%s(%s(%s))", scalar_name(key), scalar_name(scalar), value);
    return TEXT(steps, "where(%s != %s, %" PRId64 ", %s)", value, value,
                key == SCALAR_INT ? INT32_MAX : INT64_MAX, flip_text(steps, bits, key));
}

const char *unkeyed_text(Steps *steps, const char *key, Scalar scalar)
{
    if (!scalar_is_float(scalar))
        return key;
    return TEXT(steps, "as_%s%s", scalar_name(scalar), flip_text(steps, key, key_scalar(scalar)));
}

const Program *key_program(Steps *steps, const char *file, Scalar scalar, const char *const *more)
{
    Scalar key = key_scalar(scalar);
    uint64_t last = UINT64_MAX >> (64 - 8 * scalar_size(key) + scalar_is_signed(key));
    const char *const *defines =
        DEFINES("T", scalar_name(scalar), "KEY", scalar_name(key), "BITS",
                scalar_name(scalar_integer(scalar_size(key), false)), "FLOATS", key == scalar ? "0" : "1",
                "LAST", TEXT(steps, "((KEY)%" PRIu64 "UL)", last));
    return load_program(steps, TEXT(steps, "keys %s", file), joined_defines(steps, defines, more));
}
