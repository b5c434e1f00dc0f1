#include "network.h"

static const char *name_value(Steps *steps, GString *body, const char *type, const char *value)
{
    const char *name = TEXT(steps, "t%zu", body->len);
    g_string_append_printf(body, "%s %s = %s; ", type, name, value);
    return name;
}

/* Batcher's merge exchange, which takes any count. */
void write_network(Steps *steps, GString *body, const char *type, const char **terms, int count)
{
    for (int i = 0; i < count; i++)
        terms[i] = name_value(steps, body, type, terms[i]);
    int top = 1 << (g_bit_storage((gulong)count - 1) - 1);
    for (int p = top; p > 0; p /= 2)
        for (int q = top, side = 0, distance = p; distance > 0; distance = q - p, q /= 2, side = p)
            for (int i = 0; i + distance < count; i++)
                if ((i & p) == side) {
                    const char *pair = TEXT(steps, "(%s, %s)", terms[i], terms[i + distance]);
                    terms[i] = name_value(steps, body, type, TEXT(steps, "min%s", pair));
                    terms[i + distance] = name_value(steps, body, type, TEXT(steps, "max%s", pair));
                }
}
