#include "trace/words.h"

#include <inttypes.h>

const char *words_figure(Arena *arena, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    const char *format = value == 0 || value >= 99.95 ? "%.0f" : value >= 9.995 ? "%.1f" : "%.2f";
    return arena_printf(arena, "%s", g_ascii_formatd(text, sizeof text, format, value));
}

/* Not g_format_size, whose no-break space would misalign a listing. */
const char *words_bytes(Arena *arena, double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024)
        return arena_printf(arena, "%d B", (int)bytes);
    size_t unit = 0;
    for (bytes /= 1024; bytes >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++)
        bytes /= 1024;
    return arena_printf(arena, "%s %s", words_figure(arena, bytes), units[unit]);
}

const char *words_time(Arena *arena, double nanoseconds)
{
    static const char *const units[] = {"µs", "ms", "s"};
    double value = nanoseconds / 1000;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1000;
    return arena_printf(arena, "%s %s", words_figure(arena, value), units[unit]);
}

const char *words_rate(Arena *arena, double bytes_a_second)
{
    bool fast = bytes_a_second >= 1e9;
    return arena_printf(arena, "%s %s", words_figure(arena, bytes_a_second / (fast ? 1e9 : 1e6)),
                        fast ? "GB/s" : "MB/s");
}

const char *words_count(Arena *arena, int64_t count, const char *noun)
{
    const char *ending = count == 1 ? "" : g_str_has_suffix(noun, "ch") ? "es" : "s";
    return arena_printf(arena, "%" PRId64 " %s%s", count, noun, ending);
}

const char *words_line(Arena *arena, const char *text, int most)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) line = g_string_new("");
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        /* XML, and so SVG, cannot hold controls or the last two code points of a plane. */
        if (c != ' ' && !g_unichar_iscntrl(c) && (c & 0xfffe) != 0xfffe)
            g_string_append_unichar(line, c);
        else if (line->len && line->str[line->len - 1] != ' ')
            g_string_append_c(line, ' ');
    }
    const char *whole = g_strchomp(line->str);
    glong length = g_utf8_strlen(whole, -1), tail = most / 3;
    if (length <= most)
        return arena_printf(arena, "%s", whole);
    int head = (int)(g_utf8_offset_to_pointer(whole, most - tail - 1) - whole);
    return arena_printf(arena, "%.*s…%s", head, whole, g_utf8_offset_to_pointer(whole, length - tail));
}

const char *words_command_kind(CommandKind kind)
{
    static const char *const names[] = {
        [COMMAND_LAUNCH] = "launch", [COMMAND_FILL] = "fill", [COMMAND_COPY] = "copy",
        [COMMAND_REPEAT] = "repeat", [COMMAND_JOIN] = "join",
    };
    return names[kind];
}

const char *words_wait_reason(WaitReason reason)
{
    static const char *const names[] = {
        [WAIT_DATA] = "data", [WAIT_REUSE] = "reused storage", [WAIT_ORDER] = "write order"};
    return names[reason];
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static int append_json(const char *bytes, size_t size, void *text)
{
    g_string_append_len(text, bytes, (gssize)size);
    return 0;
}

char *json_finish(json_t *value, size_t flags)
{
    GString *text = g_string_new("");
    json_dump_callback(value, append_json, text, flags);
    json_decref(value);
    return g_string_free(g_string_append_c(text, '\n'), FALSE);
}
