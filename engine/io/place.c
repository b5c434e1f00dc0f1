#include "io/place.h"

#include "io/format.h"
#include "io/pattern.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

char *path_follow(const char *path)
{
    char *at = g_strdup(path);
    for (int i = 0; i < MOST_LINKS; i++) {
        g_autofree char *target = g_file_read_link(at, NULL);
        if (!target || g_regex_match_simple("^/(dev|proc/[^/]+)/fd/", at, G_REGEX_RAW, 0))
            break;
        g_autofree char *link = at;
        g_autofree char *folder = g_path_get_dirname(link);
        at = g_path_is_absolute(target) ? g_strdup(target) : g_build_filename(folder, target, NULL);
    }
    return at;
}

/* The nearest of a path and its folders that exists, and what follows it. */
static char *existing_part(const char *path, struct stat *status, char **rest)
{
    char *part = g_strdup(path);
    *rest = g_strdup("");
    while (stat(part, status) != 0 && !g_str_equal(part, ".") && !g_str_equal(part, "/")) {
        g_autofree char *missing = part;
        g_autofree char *whole = errno == ENOENT ? path_follow(missing) : g_strdup(missing);
        g_autofree char *base = g_path_get_basename(whole);
        g_autofree char *tail = *rest;
        *rest = g_build_filename(base, tail, NULL);
        part = g_path_get_dirname(whole);
    }
    return part;
}

static char *file_identity(const char *path)
{
    struct stat status = {0};
    g_autofree char *rest = NULL;
    g_autofree char *part = existing_part(path, &status, &rest);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return NULL;
    g_autofree char *tidy = g_canonicalize_filename(rest, "/");
    /* Once the missing folders are made, a ".." among them may lead back to something that exists. */
    g_autofree char *steps = g_strconcat("/", rest, "/", NULL);
    g_autofree char *real = strstr(steps, "/../") ? realpath(part, NULL) : NULL;
    if (real) {
        g_autofree char *direct = g_canonicalize_filename(rest, real);
        return file_identity(direct);
    }
    return g_strdup_printf("%ju:%ju:%s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino, tidy);
}

char *path_identity(const char *name)
{
    g_auto(Location) location = location_parse(name);
    const Format *format = format_of(location.file, NULL);
    if (format == &number_format)
        return NULL;
    if (!format || !format->default_part)
        return file_identity(location.file);
    g_autofree char *part =
        g_canonicalize_filename(location.part ? location.part : format->default_part, "/");
    if (format->is_folder) {
        g_autofree char *inside = g_build_filename(location.file, part, NULL);
        return file_identity(inside);
    }
    g_autofree char *file = file_identity(location.file);
    return file ? g_strconcat(file, ":", part, NULL) : NULL;
}

bool path_is_part(const char *name)
{
    const Format *format = format_of(name, NULL);
    return format && format->default_part;
}

GPtrArray *path_sources(const char *name, bool looks_inside)
{
    GPtrArray *names = path_is_pattern(name) ? pattern_expand(name, NULL) : NULL;
    if (!names)
        g_ptr_array_add(names = g_ptr_array_new_with_free_func(g_free), g_strdup(name));
    for (guint i = 0, count = names->len; looks_inside && i < count; i++) {
        Origin *origin =
            path_is_part(names->pdata[i]) ? origin_open(names->pdata[i], &(Declared){0}, NULL) : NULL;
        if (origin && origin->format->list_sources)
            origin->format->list_sources(origin, names);
        origin_free(origin);
    }
    return names;
}

bool path_check_writable(const char *name, GError **error)
{
    g_autofree char *path = location_file(name);
    const Format *format = format_of(path, NULL);
    struct stat status = {0};
    g_autofree char *rest = NULL;
    g_autofree char *part = existing_part(path, &status, &rest);
    bool folder = S_ISDIR(status.st_mode);
    if (!(format && format->is_folder) && (*rest ? g_str_has_suffix(path, "/") : folder))
        return fail(error, ERROR_DATA, "%s: cannot write: it is a folder\n  name a file inside it", path);
    if (*rest && !folder)
        return fail(error, ERROR_DATA, "%s: cannot write: %s is not a folder", path, part);
    return access(part, W_OK) == 0 ||
           fail(error, ERROR_DATA, "%s: cannot write: %s", path, g_strerror(errno));
}
