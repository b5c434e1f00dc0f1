#include "base/error.h"

#include <string.h>

enum { SHOWN_COLUMNS = 120, LONGEST_WORD = 64 };

static bool record(GError **error, ErrorCode code, const char *message)
{
    if (error && *error) {
        char *joined = g_strconcat((*error)->message, "\n", message, NULL);
        g_free((*error)->message);
        (*error)->message = joined;
    } else {
        g_set_error_literal(error, ENGINE_ERROR, (int)code, message);
    }
    return false;
}

bool fail(GError **error, ErrorCode code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    return record(error, code, message);
}

static void append_source_line(GString *out, Where where)
{
    const char *start = where.file->text;
    for (int line = 1; start && line < where.line; line++) {
        start = strchr(start, '\n');
        start = start ? start + 1 : NULL;
    }
    if (!start)
        return;
    g_autofree char *line = g_utf8_make_valid(start, (gssize)strcspn(start, "\r\n"));
    g_strdelimit(line, "\t", ' ');
    glong length = g_utf8_strlen(line, -1);
    glong from = CLAMP(where.column - SHOWN_COLUMNS / 2, 0, MAX(length - SHOWN_COLUMNS, 0));
    glong to = MIN(from + SHOWN_COLUMNS, length);
    g_autofree char *shown = g_utf8_substring(line, from, to);
    const char *cut = from > 0 ? "..." : "";
    g_string_append_printf(out, "\n%5d | %s%s%s", where.line, cut, shown, to < length ? "..." : "");
    if (where.column > 0 && where.column <= length + 1)
        g_string_append_printf(out, "\n      | %*s", (int)(where.column - from + (glong)strlen(cut)), "^");
}

bool fail_at(GError **error, ErrorCode code, Where where, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    if (!where.file)
        return record(error, code, message);

    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "%s:%d: error: %s", where.file->path, where.line, lines[0]);
    append_source_line(out, where);
    for (char **line = lines + 1; *line; line++)
        g_string_append_printf(out, "\n  %s", *line);
    return record(error, code, out->str);
}

/* Edits that turn one word into the other, ignoring case; swapping two neighbours is one edit. */
static int edit_distance(const char *a, int n, const char *b, int m)
{
    int d[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (int i = 0; i <= n; i++) {
        for (int j = 0; j <= m; j++) {
            if (i == 0 || j == 0) {
                d[i][j] = i + j;
                continue;
            }
            int differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            d[i][j] = MIN(MIN(d[i - 1][j], d[i][j - 1]) + 1, d[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
        }
    }
    return d[n][m];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate)
{
    size_t n = strlen(suggestion->word), m = strlen(candidate);
    if (n > LONGEST_WORD || m > LONGEST_WORD)
        return;
    int distance = edit_distance(suggestion->word, (int)n, candidate, (int)m);
    if (distance > (int)(MAX(n, m) + 1) / 3)
        return;
    /* Ties go by spelling, so the answer does not depend on the order of a hash table. */
    if (!suggestion->best || distance < suggestion->distance ||
        (distance == suggestion->distance && strcmp(candidate, suggestion->best) < 0)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

char *suggestion_text(const Suggestion *suggestion)
{
    return suggestion->best ? g_strdup_printf("\ndid you mean '%s'?", suggestion->best) : g_strdup("");
}
