#include "io/location.h"

#include "io/format.h"

#include <fts.h>
#include <string.h>

/* The length of the text before its slice. "[3]" could be a wildcard too, so it must follow a whole name. */
static size_t before_slice(const char *text, size_t file_length)
{
    size_t length = strlen(text);
    const char *bracket = strrchr(text, '[');
    if (!bracket || bracket < text + file_length || text[length - 1] != ']')
        return length;
    size_t before = (size_t)(bracket - text);
    bool has_only_indices = before + 2 + strspn(bracket + 1, "0123456789+-:,. ") == length;
    bool follows_name = file_length > 0 || format_by_name(text, before);
    bool is_slice = has_only_indices ? follows_name || strpbrk(bracket, ":,")
                                     : follows_name && (file_length == 0 || strchr(bracket, ':'));
    return is_slice && !strchr(bracket, '/') ? before : length;
}

/* The length of the text before the colon of its part, or 0. A folder's name may have a colon too. */
static size_t before_part(const char *text)
{
    for (const char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        const Format *format = format_by_name(text, (size_t)(colon - text));
        g_autofree char *folder = g_strndup(text, (size_t)(colon - text) + strcspn(colon, "/"));
        if (format && format->has_parts && !g_file_test(folder, G_FILE_TEST_IS_DIR))
            return (size_t)(colon - text);
    }
    return 0;
}

Location location_parse(const char *text)
{
    static const char *const queries[] = {"spacing", "rate"};
    if (!strpbrk(text, ":]@") || g_file_test(text, G_FILE_TEST_EXISTS))
        return (Location){g_strdup(text)};
    const char *at = strrchr(text, '@');
    for (size_t i = 0; at && i < G_N_ELEMENTS(queries); i++) {
        if (g_str_equal(at + 1, queries[i])) {
            g_autofree char *rest = g_strndup(text, (size_t)(at - text));
            Location location = location_parse(rest);
            location.query = queries[i];
            return location;
        }
    }
    size_t colon = before_part(text), bracket = before_slice(text, colon), length = strlen(text);
    return (Location){g_strndup(text, colon ? colon : bracket),
                      colon && colon + 1 < bracket ? g_strndup(text + colon + 1, bracket - colon - 1) : NULL,
                      bracket < length ? g_strndup(text + bracket + 1, length - bracket - 2) : NULL};
}

void location_clear(Location *location)
{
    g_clear_pointer(&location->file, g_free);
    g_clear_pointer(&location->part, g_free);
    g_clear_pointer(&location->slice, g_free);
}

char *location_file(const char *text)
{
    g_auto(Location) location = location_parse(text);
    return g_steal_pointer(&location.file);
}

const char *location_suffix(const char *text)
{
    g_autofree char *file = location_file(text);
    return text + strlen(file);
}

bool path_is_number(const char *text)
{
    for (char *end = NULL;; text = end + 1) {
        g_ascii_strtod(text, &end);
        if (end == text || *end != ',')
            return end > text && !*end;
    }
}

static void keep_later(struct timespec *latest, struct timespec time)
{
    if (time.tv_sec != latest->tv_sec ? time.tv_sec > latest->tv_sec : time.tv_nsec > latest->tv_nsec)
        *latest = time;
}

bool location_stat(const char *text, struct stat *status)
{
    g_autofree char *file = location_file(text);
    if (stat(file, status) != 0)
        return false;
    const Format *format = S_ISDIR(status->st_mode) ? format_by_name(file, strlen(file)) : NULL;
    FTS *walk = format && format->is_folder ? fts_open((char *[]){file, NULL}, FTS_LOGICAL, NULL) : NULL;
    if (!walk)
        return true;
    status->st_size = 0;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F) {
            status->st_size += entry->fts_statp->st_size;
            keep_later(&status->st_mtim, entry->fts_statp->st_mtim);
            keep_later(&status->st_ctim, entry->fts_statp->st_ctim);
        }
    }
    fts_close(walk);
    return true;
}
