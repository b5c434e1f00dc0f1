#include "batch/placeholders.h"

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

bool placeholders_check(const Items *items, const char *text, bool *varies, GError **error)
{
    Placeholder found;
    for (const char *at = text; find(at, &found); at = found.end) {
        bool is_shard = g_str_equal(found.name, "shard");
        *varies |= !is_shard;
        if (is_shard || g_str_equal(found.name, "index") || manifest_column(items, found.name) >= 0 ||
            (g_str_equal(found.name, "stem") && items->leading))
            continue;
        return fail(
            error, ERROR_USAGE,
            "%s: {%s} stands for nothing\nuse {stem} (an input file's name), {index}, {index:04}, {shard}, "
            "or a column of the manifest",
            text, found.name);
    }
    return true;
}

static void append_stem(GString *out, const Items *items, int64_t index)
{
    const Column *leading = items->leading;
    const char *path =
        leading->list && leading->list->pdata[index] ? leading->list->pdata[index] : leading->text;
    const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path, *dot = strrchr(base, '.');
    g_string_append_len(out, base, dot && dot > base ? dot - base : -1);
}

char *placeholders_fill(const Items *items, const char *text, int64_t index)
{
    GString *out = g_string_new(NULL);
    for (Placeholder found; find(text, &found); text = found.end) {
        g_string_append_len(out, text, found.start - text);
        bool is_shard = g_str_equal(found.name, "shard");
        if (is_shard || g_str_equal(found.name, "index"))
            g_string_append_printf(out, "%0*" PRId64, found.width, is_shard ? items->shard : index);
        else if (g_str_equal(found.name, "stem") && items->leading)
            append_stem(out, items, index);
        else
            g_string_append(out, row_cell(&items->header[1 + index], manifest_column(items, found.name)));
    }
    return g_string_free(g_string_append(out, text), FALSE);
}

size_t placeholders_start(const char *text)
{
    Placeholder found;
    return find(text, &found) ? (size_t)(found.start - text) : strlen(text);
}
