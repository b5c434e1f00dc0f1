#include "lang/xml/text.h"

#include "ir/limits.h"

#include <errno.h>
#include <libxml/encoding.h>
#include <stdio.h>
#include <string.h>

bool text_fits(size_t size, const char *path, const char *what, Where where, GError **error)
{
    return size <= MAX_SOURCE_BYTES ||
           fail_at(error, ERROR_GRAPH, where, "the %s %s is larger than the limit of %d MiB", what, path,
                   MAX_SOURCE_BYTES >> 20);
}

GBytes *text_load(const char *path, const char *what, Where where, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    FILE *file = fopen(path, "rbe");
    char block[16384];
    while (file && !feof(file) && !ferror(file) && bytes->len <= MAX_SOURCE_BYTES)
        g_string_append_len(bytes, block, (gssize)fread(block, 1, sizeof block, file));
    int fault = !file || ferror(file) ? errno : 0;
    if (file)
        (void)fclose(file);
    if (fault)
        fail_at(error, ERROR_GRAPH, where, "cannot read the %s %s: %s", what, path, g_strerror(fault));
    else if (text_fits(bytes->len, path, what, where, error))
        return g_string_free_to_bytes(g_steal_pointer(&bytes));
    return NULL;
}

SourceFile *text_decode(Arena *arena, const char *path, GBytes *bytes)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    xmlCharEncoding encoding = xmlDetectCharEncoding((const unsigned char *)data, (int)MIN(size, 4));
    g_autofree char *narrowed = NULL;
    if (encoding == XML_CHAR_ENCODING_UTF16LE || encoding == XML_CHAR_ENCODING_UTF16BE)
        narrowed =
            g_convert(data, (gssize)size, "UTF-8",
                      encoding == XML_CHAR_ENCODING_UTF16LE ? "UTF-16LE" : "UTF-16BE", NULL, NULL, NULL);
    char *text = narrowed ? g_steal_pointer(&narrowed) : g_utf8_make_valid(size ? data : "", (gssize)size);

    char *to = text;
    for (const char *from = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0); *from; from++)
        if (from[0] != '\r' || from[1] != '\n')
            *to++ = (char)(*from == '\r' ? '\n' : *from);
    *to = '\0';
    SourceFile *file = ARENA_NEW(arena, SourceFile, 1);
    *file = (SourceFile){arena_printf(arena, "%s", path), arena_adopt(arena, text, g_free)};
    return file;
}

void cursor_move(Cursor *cursor, const char *raw)
{
    for (; cursor->raw < raw; cursor->raw++) {
        if (*cursor->raw == '\n') {
            cursor->where.line++;
            cursor->where.column = 1;
        } else if ((*cursor->raw & 0xc0) != 0x80) {
            cursor->where.column++;
        }
    }
}

static bool skip(Cursor *cursor, const char *opening, const char *closing)
{
    if (*cursor->raw != *opening || strncmp(cursor->raw, opening, strlen(opening)) != 0)
        return false;
    const char *end = strstr(cursor->raw + strlen(opening), closing);
    if (end)
        cursor_move(cursor, end + strlen(closing));
    return end != NULL;
}

static void skip_markup(Cursor *cursor)
{
    for (;;) {
        if (skip(cursor, cursor->in_cdata ? "]]>" : "<![CDATA[", ""))
            cursor->in_cdata = !cursor->in_cdata;
        else if (cursor->in_cdata || !skip(cursor, "<!--", "-->"))
            return;
    }
}

void cursor_follow(Cursor *cursor, const char *from, const char *to)
{
    if (!cursor->raw)
        return;
    for (skip_markup(cursor); from < to && *cursor->raw; from = g_utf8_next_char(from)) {
        if (cursor->in_cdata || !skip(cursor, "&", ";"))
            cursor_move(cursor, g_utf8_next_char(cursor->raw));
        skip_markup(cursor);
    }
}
