/* cldag plan. */
#include "cli.h"

int command_plan(const Command *command, char **words)
{
    gboolean json = false, source = false, passes = false;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON"},
        {"source", 0, 0, G_OPTION_ARG_NONE, &source, "Add the OpenCL C that cldag wrote"},
        {"passes", 0, 0, G_OPTION_ARG_NONE, &passes, "Print the program after each pass of the optimiser"},
        {NULL},
    };
    g_auto(Session) session = {0};
    int status = session_open(&session, command, words, options);
    if (status != STATUS_OK)
        return status;
    cldag_error *error = NULL;
    return show(cldag_job_plan_text(session.job, &(cldag_plan_options){json, source, passes}, &error),
                &error);
}
