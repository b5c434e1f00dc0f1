/* Finding out before a run that a file cannot be written, or must not be. */
#include "api/job.h"
#include "io/pattern.h"
#include "io/write.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* The nearest of a path and its folders that exists, and what follows it. */
static char *existing_part(const char *path, struct stat *status, char **rest)
{
    char *part = g_strdup(path);
    *rest = g_strdup("");
    while (stat(part, status) != 0 && !g_str_equal(part, ".") && !g_str_equal(part, "/")) {
        g_autofree char *whole = part;
        g_autofree char *base = g_path_get_basename(whole);
        g_autofree char *tail = *rest;
        *rest = g_build_filename(base, tail, NULL);
        part = g_path_get_dirname(whole);
    }
    return part;
}

/* The same text for all the paths that lead to one file, whether it exists yet or not. NULL for a device. */
static char *identity_of(const char *path)
{
    struct stat status = {0};
    g_autofree char *rest = NULL;
    g_autofree char *part = existing_part(path, &status, &rest);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return NULL;
    g_autofree char *tidy = g_canonicalize_filename(rest, "/");
    return g_strdup_printf("%ju:%ju:%s", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino, tidy);
}

static bool check_writable(const char *path, GError **error)
{
    struct stat status = {0};
    g_autofree char *rest = NULL;
    g_autofree char *part = existing_part(path, &status, &rest);
    bool folder = S_ISDIR(status.st_mode);
    if (*rest ? g_str_has_suffix(path, "/") : folder)
        return fail(error, ERROR_DATA, "%s: cannot write: it is a folder\n  name a file inside it", path);
    if (*rest && !folder)
        return fail(error, ERROR_DATA, "%s: cannot write: %s is not a folder", path, part);
    return access(part, W_OK) == 0 ||
           fail(error, ERROR_DATA, "%s: cannot write: %s", path, g_strerror(errno));
}

/* `uses` maps a file's identity to what it is used for. */
static void claim(GHashTable *uses, const char *path, const char *kind, const char *name)
{
    char *identity = identity_of(path);
    if (identity)
        g_hash_table_insert(uses, identity, g_strdup_printf("%s '%s'", kind, name));
}

static GHashTable *files_read(const cldag_job *job)
{
    GHashTable *uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    FOR_EACH (const SourceFile, file, job->graph->files)
        claim(uses, file->path, "the source", file->path);
    FOR_EACH (const Link, link, job->links) {
        if (!link->input || !link->path)
            continue;
        claim(uses, link->path, "input", link->name);
        g_autoptr(GPtrArray) matches = path_is_pattern(link->path) ? pattern_expand(link->path, NULL) : NULL;
        for (guint i = 0; matches && i < matches->len; i++)
            claim(uses, matches->pdata[i], "input", link->name);
    }
    return uses;
}

static bool check_free(GHashTable *uses, const char *path, GError **error)
{
    g_autofree char *identity = identity_of(path);
    const char *use = identity ? g_hash_table_lookup(uses, identity) : NULL;
    if (use)
        return fail(error, ERROR_USAGE, "writing %s would replace %s\n  choose another path", path, use);
    return check_writable(path, error);
}

bool job_check_destination(const cldag_job *job, const char *path, GError **error)
{
    g_autoptr(GHashTable) uses = files_read(job);
    FOR_EACH (const Link, link, job->links) {
        if (link->input || !link->path)
            continue;
        if (!array_check_format(link->path, link->buffer->type, &link->buffer->shape, error) ||
            !check_free(uses, link->path, error))
            return false;
        claim(uses, link->path, "output", link->name);
    }
    return !path || check_free(uses, path, error);
}

bool job_check_destinations(cldag_job *job, GError **error)
{
    if (job->destinations_checked)
        return true;
    FOR_EACH (const Link, link, job->links)
        if (!link->input && link->path)
            return job->destinations_checked = job_check_destination(job, NULL, error);
    return job->destinations_checked = true;
}

bool cldag_job_check_destination(cldag_job *job, const char *path, cldag_error **error)
{
    GError *cause = NULL;
    return ((job->graph || job_expand(job, EXPAND_RUN, &cause)) &&
            job_check_destination(job, path, &cause)) ||
           api_fail(cause, error);
}
