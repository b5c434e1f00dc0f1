/* Pictures of a job's graph and of its schedule. */
#include "io/file.h"
#include "job/job.h"
#include "render/graphviz.h"
#include "render/views.h"
#include "tiling/listing.h"

#include <string.h>

static char *job_dot(cldag_job *job, cldag_view view, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    if (view == CLDAG_VIEW_SCHEDULE && !job_plan(job, EXPAND_CHECK, error))
        return NULL;
    if (view == CLDAG_VIEW_SCHEDULE)
        return diagram_dot(job->passes ? passes_view(arena, job->passes) : schedule_view(arena, job->plan));
    return job_expand(job, EXPAND_DRAW, error) ? diagram_dot(graph_view(arena, job->graph).diagram) : NULL;
}

char *cldag_job_dot(cldag_job *job, cldag_view view, cldag_error **error)
{
    GError *cause = NULL;
    return api_result(job_dot(job, view, &cause), &cause, error);
}

char *cldag_job_svg(cldag_job *job, cldag_view view, cldag_error **error)
{
    GError *cause = NULL;
    g_autofree char *dot = job_dot(job, view, &cause);
    g_autoptr(GBytes) svg = dot ? graphviz_render(dot, "svg", &cause) : NULL;
    return api_result(svg ? g_strndup(g_bytes_get_data(svg, NULL), g_bytes_get_size(svg)) : NULL, &cause,
                      error);
}

static bool draw(cldag_job *job, cldag_view view, const char *path, GError **error)
{
    static const char *const formats[] = {"svg", "png", "pdf", "dot", NULL};
    const char *ending = strrchr(path, '.');
    g_autofree char *format = g_ascii_strdown(ending ? ending + 1 : "", -1);
    if (!g_strv_contains(formats, format))
        return fail(error, ERROR_USAGE,
                    "cannot tell how to draw %s\n  end its name with .svg, .png, .pdf or .dot", path);
    g_autofree char *dot = job_dot(job, view, error);
    if (!dot || !job_check_paths(job, (const char *[]){path, NULL}, error))
        return false;
    if (g_str_equal(format, "dot"))
        return file_save(path, dot, strlen(dot), error);
    g_autoptr(GBytes) picture = graphviz_render(dot, format, error);
    return picture && file_save(path, g_bytes_get_data(picture, NULL), g_bytes_get_size(picture), error);
}

bool cldag_job_draw(cldag_job *job, cldag_view view, const char *path, cldag_error **error)
{
    GError *cause = NULL;
    return draw(job, view, path, &cause) || api_fail(cause, error);
}
