#include "batch/arrivals.h"

#include "batch/digest.h"
#include "batch/placeholders.h"
#include "io/format.h"
#include "io/location.h"
#include "io/pattern.h"
#include "io/read.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>
#include <unistd.h>

/* In microseconds. */
enum {
    BETWEEN_LOOKS = 25000,
    /* How long a file must stay the same if it is known to be closed, if that cannot be known, and if it
     * cannot be read. It is then taken, to fail with a message. */
    QUIET_IF_CLOSED = 20000,
    QUIET_IF_UNKNOWN = 2000000,
    QUIET_IF_DAMAGED = 10000000,
};

/* A look at a large folder is followed by a pause this many times as long. */
enum { REST_FACTOR = 10 };

/* The files of one item, as they were last seen. */
typedef struct {
    uint64_t state;
    int64_t since, seen;
    bool is_taken;
} Sighting;

struct Arrivals {
    Items *items;
    GPtrArray *columns; /* those of --each, the leading one first */
    GPtrArray *patterns;
    GHashTable *sightings; /* the leading file's path -> Sighting */
    int64_t now, next_look;
};

Arrivals *arrivals_new(Items *items)
{
    Arrivals *arrivals = g_new(Arrivals, 1);
    *arrivals =
        (Arrivals){items, g_ptr_array_new(), g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref),
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    FOR_EACH (Column, column, items->inputs)
        if (column->kind == COLUMN_LIST)
            g_ptr_array_insert(arrivals->columns, column == items->leading ? 0 : -1, column);
    FOR_EACH (const Column, column, arrivals->columns)
        g_ptr_array_add(arrivals->patterns, pattern_compile(column->text));
    return arrivals;
}

void arrivals_free(Arrivals *arrivals)
{
    g_ptr_array_unref(arrivals->columns);
    g_ptr_array_unref(arrivals->patterns);
    g_hash_table_unref(arrivals->sightings);
    g_free(arrivals);
}

static bool is_local(int fd)
{
    static const long kinds[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,
                                 F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC};
    struct statfs system;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds) && fstatfs(fd, &system) == 0; i++)
        if (system.f_type == kinds[i])
            return true;
    return false;
}

/* Linux refuses a read lease while anyone has the file open for writing. Only a file's owner may ask. */
static int64_t quiet_needed(const char *path)
{
    g_autofree char *name = location_file(path);
    File file = {name, open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    int64_t quiet = QUIET_IF_UNKNOWN;
    /* A writer that came during the lease would otherwise end this process with SIGIO. */
    if (file.fd >= 0 && is_local(file.fd) && fcntl(file.fd, F_SETSIG, SIGURG) == 0)
        quiet = fcntl(file.fd, F_SETLEASE, F_RDLCK) == 0 ? QUIET_IF_CLOSED
                : errno == EAGAIN                        ? INT64_MAX
                                                         : QUIET_IF_UNKNOWN;
    file_close(&file);
    return quiet;
}

static bool is_whole(const char *path, int64_t quiet)
{
    struct stat status;
    if (quiet < QUIET_IF_CLOSED || quiet < quiet_needed(path) || !location_stat(path, &status))
        return false;
    /* Text has no header, and whether it can be read depends on the input's type. */
    if (status.st_size > 0 && format_of(path, NULL) == &text_format)
        return true;
    g_autoptr(GError) error = NULL;
    g_autoptr(Reader) reader = reader_open(path, NULL, &error);
    return (status.st_size > 0 && (reader || error->code != ERROR_DATA)) || quiet > QUIET_IF_DAMAGED;
}

static bool is_ready(Arrivals *arrivals, const GPtrArray *paths)
{
    g_autoptr(Digest) files = digest_new();
    FOR_EACH (const char, path, paths)
        digest_add_file(files, path);
    Sighting now = {digest_value(files), arrivals->now};
    Sighting *sighting = g_hash_table_lookup(arrivals->sightings, paths->pdata[0]);
    if (!sighting)
        g_hash_table_insert(arrivals->sightings, g_strdup(paths->pdata[0]),
                            sighting = g_memdup2(&now, sizeof now));
    else if (sighting->state != now.state)
        *sighting = now;
    sighting->seen = arrivals->now;
    if (sighting->is_taken)
        return false;
    FOR_EACH (const char, path, paths)
        if (!is_whole(path, arrivals->now - sighting->since))
            return false;
    return sighting->is_taken = true;
}

static GPtrArray *list_matches(const Column *column)
{
    GPtrArray *paths = pattern_expand(column->text, NULL);
    return paths ? paths : g_ptr_array_new();
}

/* The files of a column by the text that its wildcards match. */
static GHashTable *index_matches(const Column *column, const GRegex *pattern)
{
    GHashTable *by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) paths = list_matches(column);
    FOR_EACH (const char, path, paths)
        g_hash_table_insert(by_key, pattern_key(pattern, path), g_strdup(path));
    return by_key;
}

/* Outputs are compared only among the items that arrive together. */
static bool check_stems(const Items *items, const GPtrArray *paths, GError **error)
{
    bool needs_stems = false;
    FOR_EACH (const Column, output, items->outputs)
        needs_stems |= placeholders_has(output->text, "stem") && !placeholders_has(output->text, "index");
    g_autoptr(GHashTable) by_stem = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; needs_stems && i < paths->len; i++) {
        char *stem = path_stem(paths->pdata[i]);
        const char *other = g_hash_table_lookup(by_stem, stem);
        g_hash_table_insert(by_stem, stem, paths->pdata[i]);
        if (other)
            return fail(
                error, ERROR_USAGE,
                "%s and %s have one {stem}, so their outputs would be one file\nput {index} in the paths",
                other, (char *)paths->pdata[i]);
    }
    return true;
}

static gboolean is_gone(void *path G_GNUC_UNUSED, void *sighting, void *arrivals)
{
    return ((Sighting *)sighting)->seen != ((Arrivals *)arrivals)->now;
}

static void look(Arrivals *arrivals, const GPtrArray *leading)
{
    g_autoptr(GPtrArray) partners = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (guint i = 1; i < arrivals->columns->len; i++)
        g_ptr_array_add(partners, index_matches(arrivals->columns->pdata[i], arrivals->patterns->pdata[i]));
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    FOR_EACH (char, path, leading) {
        g_autofree char *key = partners->len ? pattern_key(arrivals->patterns->pdata[0], path) : NULL;
        g_ptr_array_set_size(paths, 0);
        g_ptr_array_add(paths, path);
        FOR_EACH (GHashTable, by_key, partners)
            if (g_hash_table_contains(by_key, key))
                g_ptr_array_add(paths, g_hash_table_lookup(by_key, key));
        if (paths->len == arrivals->columns->len && is_ready(arrivals, paths))
            FOR_EACH (const Column, column, arrivals->columns)
                g_ptr_array_add(column->list, g_strdup(paths->pdata[column_at]));
    }
    /* Memory follows the files that are there, and not all that ever were. */
    g_hash_table_foreach_remove(arrivals->sightings, is_gone, arrivals);
}

bool arrivals_take(Arrivals *arrivals, bool *found, GError **error)
{
    Items *items = arrivals->items;
    *found = false;
    arrivals->now = g_get_monotonic_time();
    if (arrivals->now < arrivals->next_look)
        return true;
    items->first = items->count;
    FOR_EACH (const Column, column, arrivals->columns)
        g_ptr_array_set_size(column->list, 0);
    g_autoptr(GPtrArray) leading = list_matches(items->leading);
    look(arrivals, leading);
    items->count += items->leading->list->len * items->combinations;
    *found = items->count > items->first;
    arrivals->next_look =
        arrivals->now +
        MAX(BETWEEN_LOOKS, *found ? 0 : REST_FACTOR * (g_get_monotonic_time() - arrivals->now));
    return !*found || check_stems(items, leading, error);
}
