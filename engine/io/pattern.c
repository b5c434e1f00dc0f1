#include "io/pattern.h"

#include "io/format.h"

#include <glob.h>
#include <string.h>

#define DIGITS "0123456789"

/* The length of the wildcard at the start of `text`, or 0. */
static size_t wildcard_length(const char *text)
{
    if (*text != '[')
        return *text == '*' || *text == '?';
    size_t first = 1 + (text[1] == '!' || text[1] == '^');
    size_t last = text[first] ? first + 1 + strcspn(text + first + 1, "]/") : first;
    return text[last] == ']' ? last + 1 : 0;
}

bool path_is_pattern(const char *name)
{
    g_autofree char *path = location_file(name);
    for (const char *at = strpbrk(path, "*?["); at; at = strpbrk(at + 1, "*?["))
        if (wildcard_length(at))
            return !g_file_test(path, G_FILE_TEST_EXISTS);
    return false;
}

/* The length of the folders at the start that exist as they are spelt, and so hold no wildcard. */
static size_t literal_length(const char *pattern)
{
    size_t length = 0;
    for (const char *slash = pattern; (slash = strchr(slash, '/')); length = (size_t)(++slash - pattern)) {
        g_autofree char *folder = g_strndup(pattern, (size_t)(slash + 1 - pattern));
        if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
            break;
    }
    return length;
}

static int find_matches(const char *pattern, glob_t *found)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    const char *rest = pattern + literal_length(pattern);
    for (const char *at = pattern; at < rest; at++)
        g_string_append_printf(quoted, strchr("*?[", *at) ? "[%c]" : "%c", *at);
    return glob(g_string_append(quoted, rest)->str, GLOB_NOSORT | GLOB_MARK | GLOB_NOESCAPE, NULL, found);
}

static int natural_compare(const char *a, const char *b)
{
    const char *x = a, *y = b;
    while (*x && *y) {
        if (g_ascii_isdigit(*x) && g_ascii_isdigit(*y)) {
            while (*x == '0')
                x++;
            while (*y == '0')
                y++;
            size_t n = strspn(x, DIGITS), m = strspn(y, DIGITS);
            int order = n == m ? memcmp(x, y, n) : n < m ? -1 : 1;
            if (order)
                return order;
            x += n;
            y += m;
        } else if (*x == *y) {
            x++;
            y++;
        } else {
            break;
        }
    }
    return *x == *y ? strcmp(a, b) : (unsigned char)*x - (unsigned char)*y;
}

int compare_naturally(const void *a, const void *b)
{
    return natural_compare(*(char *const *)a, *(char *const *)b);
}

/* Only a format that is a folder makes a folder an array. */
static void add_match(GPtrArray *names, const char *path, bool is_folder, const char *suffix)
{
    size_t length = strlen(path) - g_str_has_suffix(path, "/");
    const Format *format = is_folder ? format_by_name(path, length) : NULL;
    if (!is_folder || (format && format->is_folder))
        g_ptr_array_add(names, g_strdup_printf("%.*s%s", (int)length, path, suffix));
}

GPtrArray *pattern_expand(const char *name, GError **error)
{
    g_autofree char *pattern = location_file(name);
    const char *suffix = name + strlen(pattern);
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    glob_t found = {0};
    if (!path_is_pattern(name)) {
        if (g_file_test(pattern, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
            add_match(paths, pattern, g_file_test(pattern, G_FILE_TEST_IS_DIR), suffix);
    } else if (find_matches(pattern, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            add_match(paths, found.gl_pathv[i], g_str_has_suffix(found.gl_pathv[i], "/"), suffix);
    }
    globfree(&found);
    if (paths->len == 0) {
        g_autofree char *folder = g_path_get_dirname(pattern);
        bool has_folder = path_is_pattern(folder) || g_file_test(folder, G_FILE_TEST_IS_DIR);
        fail(error, ERROR_USAGE, "no file matches '%s'\n%s", pattern,
             has_folder ? "check its spelling and letter case" : "its folder does not exist");
        g_ptr_array_unref(paths);
        return NULL;
    }
    g_ptr_array_sort(paths, compare_naturally);
    return paths;
}

GRegex *pattern_compile(const char *name)
{
    g_autofree char *pattern = location_file(name);
    g_autoptr(GString) regex = g_string_new("^");
    const char *rest = pattern + literal_length(pattern);
    for (const char *at = pattern; *at;) {
        if (*at == '/') {
            g_string_append(regex, "/+");
            at += strspn(at, "/");
        } else if (at < rest || !wildcard_length(at)) {
            g_string_append_printf(regex, "\\x%02x", (unsigned char)*at++);
        } else {
            /* The path is known to match, so a set need only stand for one character, of one or more
             * bytes. */
            g_string_append_c(regex, '(');
            for (; wildcard_length(at); at += wildcard_length(at))
                g_string_append(regex, *at == '*' ? "[^/]*" : "[^/][\\x80-\\xbf]*");
            g_string_append_c(regex, ')');
        }
    }
    return g_regex_new(g_string_append_c(regex, '$')->str, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0, NULL);
}

char *pattern_key(const GRegex *pattern, const char *name)
{
    g_autofree char *path = location_file(name);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, path, 0, &match))
        return g_strdup("");
    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    return g_strjoinv("/", groups + 1);
}
