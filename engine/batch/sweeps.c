#include "batch/sweeps.h"

#include "base/shape.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_VALUES = 10000000, MOST_DIGITS = 18, LARGEST_EXPONENT = 999 };

/* digits × 10^exponent */
typedef struct {
    int64_t digits;
    int exponent;
} Decimal;

static bool parse_decimal(const char *text, Decimal *decimal)
{
    g_autoptr(GRegex) form =
        g_regex_new("^\\s*([-+]?)(?=\\.?\\d)(\\d*)\\.?(\\d*)(?:[eE]([-+]?\\d+))?\\s*$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return false;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    g_autofree char *digits = g_strconcat(parts[1], parts[2], parts[3], NULL);
    gint64 exponent = 0, largest = G_MAXINT64 / 4;
    if (parts[4] &&
        !g_ascii_string_to_signed(parts[4], 10, -LARGEST_EXPONENT, LARGEST_EXPONENT, &exponent, NULL))
        return false;
    decimal->exponent = (int)exponent - (int)strlen(parts[3]);
    return g_ascii_string_to_signed(digits, 10, -largest, largest, &decimal->digits, NULL);
}

/* Gives all three the same exponent. False if their digits then do not fit. */
static bool align(Decimal range[3])
{
    int least = MIN(MIN(range[0].exponent, range[1].exponent), range[2].exponent);
    for (Decimal *each = range; each < range + 3; each++) {
        for (; each->exponent > least; each->exponent--) {
            if (ABS(each->digits) > G_MAXINT64 / 40)
                return false;
            each->digits *= 10;
        }
    }
    return true;
}

/* As people write it, since it may become part of a file's name. */
static char *decimal_text(Arena *arena, int64_t digits, int exponent)
{
    for (; exponent < 0 && digits % 10 == 0; exponent++)
        digits /= 10;
    if (digits == 0 || exponent == 0)
        return arena_printf(arena, "%" PRId64, digits);
    if (ABS(exponent) > MOST_DIGITS)
        return arena_printf(arena, "%" PRId64 "e%d", digits, exponent);
    if (exponent > 0)
        return arena_printf(arena, "%" PRId64 "%0*d", digits, exponent, 0);
    g_autofree char *padded = g_strdup_printf("%0*" PRId64, 1 - exponent, ABS(digits));
    int whole = (int)strlen(padded) + exponent;
    return arena_printf(arena, "%s%.*s.%s", digits < 0 ? "-" : "", whole, padded, padded + whole);
}

/* These two return what is wrong, or NULL. */
static const char *add_range(Arena *arena, const char *text, GPtrArray *values)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", -1);
    Decimal range[3] = {[2] = {1}};
    for (int i = 0; parts[i]; i++)
        if (i == 3 || !parse_decimal(parts[i], &range[i]))
            return "this is no range of numbers";
    if (!align(range))
        return "its numbers need too many digits";
    int64_t start = range[0].digits, length = range[1].digits - start, step = range[2].digits;
    if (step == 0 || length == 0 || (length > 0) != (step > 0))
        return "its step does not lead from its start to its end";
    int64_t count = ceil_div(ABS(length), ABS(step));
    if (count > MOST_VALUES)
        return "it has more than ten million values";
    for (int64_t i = 0; i < count; i++)
        g_ptr_array_add(values, decimal_text(arena, start + i * step, range[0].exponent));
    return NULL;
}

static const char *add_list(Arena *arena, const char *text, GPtrArray *values)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", -1);
    for (char **part = parts; *part; part++) {
        if (!*g_strstrip(*part))
            return "one of its values is empty";
        g_ptr_array_add(values, arena_printf(arena, "%s", *part));
    }
    return NULL;
}

GPtrArray *sweep_values(Arena *arena, const char *name, const char *text, GError **error)
{
    GPtrArray *values = arena_list(arena);
    bool is_range = strchr(text, ':') && !strchr(text, ',');
    const char *fault = (is_range ? add_range : add_list)(arena, text, values);
    if (fault)
        fail(error, ERROR_USAGE,
             "--sweep %s=%s: %s\nwrite START:END:STEP, as in 1:3:0.5, or a list, as in 1,2,4", name, text,
             fault);
    return fault ? NULL : values;
}
