/* Finding out before a run that a file cannot be written, or must not be. */
#include "io/place.h"
#include "io/series.h"
#include "io/write.h"
#include "job/job.h"
#include "runtime/source.h"

/* `uses` maps a file's identity to what it is used for. */
static void claim(GHashTable *uses, const char *path, const char *kind, const char *name)
{
    char *identity = path_identity(path);
    if (identity)
        g_hash_table_insert(uses, identity, g_strdup_printf("%s '%s'", kind, name));
}

static GHashTable *files_read(const cldag_job *job)
{
    GHashTable *uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) sources = source_paths(job->graph);
    FOR_EACH (const char, path, sources)
        claim(uses, path, "the source", path);
    bool writes_part = false;
    FOR_EACH (const Link, link, job->links)
        writes_part |= !link->input && link->path && path_is_part(link->path);
    FOR_EACH (const Link, link, job->links) {
        if (!link->input || !link->path)
            continue;
        g_autoptr(GPtrArray) reached = path_sources(link->path, writes_part);
        FOR_EACH (const char, path, reached)
            claim(uses, path, "input", link->name);
    }
    return uses;
}

static bool check_free(GHashTable *uses, const char *path, GError **error)
{
    g_autofree char *identity = path_identity(path);
    const char *use = identity ? g_hash_table_lookup(uses, identity) : NULL;
    if (use)
        return fail(error, ERROR_USAGE, "writing %s would replace %s\n  choose another path", path, use);
    return path_check_writable(path, error);
}

bool job_check_paths(const cldag_job *job, const char *const *paths, GError **error)
{
    g_autoptr(GHashTable) uses = files_read(job);
    FOR_EACH (const Link, link, job->links) {
        if (link->input || !link->path)
            continue;
        Calibration calibration = links_calibration(job->links, link->buffer);
        Array form = {link->buffer->type, link->buffer->shape, .calibration = &calibration};
        if (!array_check_writable(&form, link->path, error))
            return false;
        for (int64_t i = 0; i < (path_is_series(link->path) ? form.shape.dims[0] : 1); i++) {
            g_autofree char *path = series_name(link->path, i);
            if (!check_free(uses, path, error))
                return false;
            claim(uses, path, "output", link->name);
        }
    }
    for (; paths && *paths; paths++) {
        if (path_is_part(*paths))
            return fail(error, ERROR_USAGE, "%s is the name of a file of arrays\n  choose another path",
                        *paths);
        if (!check_free(uses, *paths, error))
            return false;
        claim(uses, *paths, "another option's file", *paths);
    }
    return true;
}

bool job_check_destinations(cldag_job *job, GError **error)
{
    if (job->destinations_checked)
        return true;
    FOR_EACH (const Link, link, job->links)
        if (!link->input && link->path)
            return job->destinations_checked = job_check_paths(job, NULL, error);
    return job->destinations_checked = true;
}

bool cldag_job_check_destinations(cldag_job *job, const char *const *paths, cldag_error **error)
{
    GError *cause = NULL;
    return ((job->graph || job_expand(job, EXPAND_RUN, &cause)) && job_check_paths(job, paths, &cause)) ||
           api_fail(cause, error);
}
