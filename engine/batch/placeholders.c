#include "batch/placeholders.h"

#include "io/location.h"

#include <inttypes.h>
#include <string.h>

#define WORD G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

enum { WIDEST_NUMBER = 20 };

typedef struct {
    const char *start, *end;
    char name[64];
    int width; /* in digits, with leading zeros */
} Placeholder;

/* Braces around anything but a word are plain text. */
static bool find(const char *text, Placeholder *found)
{
    for (const char *brace = strchr(text, '{'); brace; brace = strchr(brace + 1, '{')) {
        size_t length = strspn(brace + 1, WORD);
        char *end = (char *)brace + 1 + length;
        guint64 width = *end == ':' && g_ascii_isdigit(end[1]) ? g_ascii_strtoull(end + 1, &end, 10) : 0;
        end += width && *end == 'd';
        if (length > 0 && *end == '}') {
            *found = (Placeholder){brace, end + 1, .width = (int)MIN(width, WIDEST_NUMBER)};
            g_strlcpy(found->name, brace + 1, MIN(length + 1, sizeof found->name));
            return true;
        }
    }
    return false;
}

static int manifest_column(const Items *items, const char *name)
{
    for (int i = 0; items->header && i < items->header->count; i++)
        if (g_ascii_strcasecmp(items->header->cells[i], name) == 0)
            return i;
    return -1;
}

static const Column *sweep_named(const Items *items, const char *name)
{
    const Column *column = items_column(items, name);
    return column && column->kind == COLUMN_SWEEP ? column : NULL;
}

bool placeholders_has(const char *text, const char *name)
{
    for (Placeholder found; find(text, &found); text = found.end)
        if (g_str_equal(found.name, name))
            return true;
    return false;
}

bool placeholders_check(const Items *items, const char *text, bool *varies, GError **error)
{
    Placeholder found;
    for (const char *at = text; find(at, &found); at = found.end) {
        bool is_shard = g_str_equal(found.name, "shard");
        *varies |= !is_shard;
        if (is_shard || g_str_equal(found.name, "index") || manifest_column(items, found.name) >= 0 ||
            sweep_named(items, found.name) || (g_str_equal(found.name, "stem") && items->leading))
            continue;
        return fail(
            error, ERROR_USAGE,
            "%s: {%s} stands for nothing\nuse {stem} (an input file's name), {index}, {index:04}, {shard}, "
            "a name that is swept, or a column of the manifest",
            text, found.name);
    }
    return true;
}

char *path_stem(const char *path)
{
    g_autofree char *file = location_file(g_str_equal(path, "-") ? "stdin" : path);
    char *stem = g_path_get_basename(file), *dot = strrchr(stem, '.');
    if (dot && dot > stem)
        *dot = '\0';
    return stem;
}

static char *value_of(const Items *items, const Placeholder *found, int64_t index)
{
    const Column *sweep = sweep_named(items, found->name), *leading = items->leading;
    int64_t row = items_row(items, index);
    if (sweep) {
        g_autofree char *value = items_text(items, sweep, index);
        int sign = *value == '-', digits = (int)strlen(value);
        g_autofree char *zeros = g_strnfill((gsize)MAX(found->width - digits, 0), '0');
        return g_strconcat(sign ? "-" : "", zeros, value + sign, NULL);
    }
    bool is_shard = g_str_equal(found->name, "shard");
    if (is_shard || g_str_equal(found->name, "index"))
        return g_strdup_printf("%0*" PRId64, found->width, is_shard ? items->shard : index);
    if (g_str_equal(found->name, "stem") && leading)
        return path_stem(leading->list && leading->list->pdata[row] ? leading->list->pdata[row]
                                                                    : leading->text);
    return g_strdup(row_cell(&items->header[1 + row], manifest_column(items, found->name)));
}

char *placeholders_fill(const Items *items, const char *text, int64_t index)
{
    GString *out = g_string_new(NULL);
    for (Placeholder found; find(text, &found); text = found.end) {
        g_autofree char *value = value_of(items, &found, index);
        g_string_append(g_string_append_len(out, text, found.start - text), value);
    }
    return g_string_free(g_string_append(out, text), FALSE);
}

size_t placeholders_start(const char *text)
{
    Placeholder found;
    return find(text, &found) ? (size_t)(found.start - text) : strlen(text);
}
