/* cldag draw. */
#include "cli.h"

int command_draw(const Command *command, char **words)
{
    g_autofree char *path = NULL, *view_name = NULL;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path,
         "A .svg, .png, .pdf or .dot file (default: print DOT)", "FILE"},
        {"view", 0, 0, G_OPTION_ARG_FILENAME, &view_name, "graph (the default) or schedule", "VIEW"},
        {NULL},
    };
    g_auto(Session) session = {0};
    int status = session_open(&session, command, words, options);
    if (status != STATUS_OK)
        return status;

    cldag_view view = g_strcmp0(view_name, "schedule") == 0 ? CLDAG_VIEW_SCHEDULE : CLDAG_VIEW_GRAPH;
    if (view_name && view == CLDAG_VIEW_GRAPH && !g_str_equal(view_name, "graph"))
        return complain(STATUS_MISTAKE, "there is no view '%s'\n  write --view graph or --view schedule",
                        view_name);
    cldag_error *error = NULL;
    if (!path)
        return show(cldag_job_dot(session.job, view, &error), &error);
    return cldag_job_draw(session.job, view, path, &error) ? STATUS_OK : report(error);
}
