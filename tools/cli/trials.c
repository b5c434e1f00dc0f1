/* verify and tune, which run a graph many times and expect trouble. */
#include "cli.h"

#include <stdio.h>
#include <unistd.h>

typedef char *Trials(cldag_job *job, const cldag_trial_options *options, cldag_error **error);

static void on_trial(const char *what, void *data)
{
    static char advice[1024];
    (void)data;
    snprintf(advice, sizeof advice,
             "it was running %s, which reaches far outside its arrays or overflows the stack", what);
    guard_against_crashes(advice);
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r\033[Krunning %.64s", what);
}

static int run_trials(const Command *command, char **words, Trials *trials)
{
    cldag_trial_options options = {.on_trial = on_trial};
    const GOptionEntry entries[] = {
        {"tolerance", 0, 0, G_OPTION_ARG_DOUBLE, &options.tolerance,
         "How far floats may differ, as a fraction of an output's largest magnitude", "X"},
        {NULL},
    };
    g_auto(Session) session = {0};
    guard_against_crashes(CRASH_ADVICE);
    int status = session_open(&session, command, words, entries);
    if (status != STATUS_OK)
        return status;
    cldag_error *error = NULL;
    char *text = trials(session.job, &options, &error);
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    return show(text, &error);
}

int command_verify(const Command *command, char **words)
{
    return run_trials(command, words, cldag_job_verify);
}

int command_tune(const Command *command, char **words)
{
    return run_trials(command, words, cldag_job_tune);
}
