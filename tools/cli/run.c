/* cldag run. */
#include "cli.h"
#include "progress.h"

#include <signal.h>
#include <stdio.h>

static int print_output(cldag_job *job, const char *name)
{
    cldag_error *error = NULL;
    cldag_array array;
    char *text =
        cldag_job_output(job, name, &array, &error) ? cldag_job_output_text(job, name, &error) : NULL;
    if (!text)
        return report(error);
    if (array.rank == 0) {
        printf("%s = %s\n", name, text);
    } else {
        printf("%s: %s (", name, array.type);
        for (int axis = 0; axis < array.rank; axis++)
            printf("%s%" G_GINT64_FORMAT, axis ? ", " : "", array.shape[axis]);
        printf(")\n%s\n", text);
    }
    cldag_free(text);
    return STATUS_OK;
}

static int print_unbound_outputs(const Session *session)
{
    int status = STATUS_OK;
    for (const char *const *name = cldag_job_outputs(session->job, NULL); *name && status == STATUS_OK;
         name++)
        if (!session_binding(session, *name))
            status = print_output(session->job, *name);
    return status;
}

/* A run in tiles, as it is watched. */
typedef struct {
    const Session *session;
    Progress progress;
    cldag_progress so_far;
} Watch;

static volatile sig_atomic_t interruption;

static void on_signal(int number)
{
    interruption = number;
}

/* A run in tiles may have scratch files to remove, so a signal only cancels it. A second one ends the
 * process. */
static void on_progress(const cldag_progress *so_far, void *data)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    Watch *watch = data;
    for (size_t i = 0; so_far->pass == 0 && !interruption && i < G_N_ELEMENTS(signals); i++) {
        struct sigaction old,
            action = {.sa_handler = on_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
        if (sigaction(signals[i], NULL, &old) == 0 && (old.sa_handler != SIG_IGN || signals[i] != SIGHUP))
            sigaction(signals[i], &action, NULL);
    }
    if (interruption)
        cldag_job_cancel(watch->session->job);
    watch->so_far = *so_far;
    if (cldag_job_leads(watch->session->job))
        progress_show_tiles(&watch->progress, so_far);
}

/* Under MPI the first rank speaks for all. */
static int report_run(const Session *session, cldag_error *error)
{
    if (cldag_job_leads(session->job) && !interruption)
        return report(error);
    cldag_error_free(error);
    if (!interruption)
        return STATUS_OK;
    return complain(STATUS_SIGNALLED + interruption,
                    "the run was stopped by a signal (%s), and wrote nothing", g_strsignal(interruption));
}

int command_run(const Command *command, char **words)
{
    int repeat = 1;
    g_autofree char *stats_path = NULL;
    g_auto(Profiling) profiling = {0};
    const GOptionEntry options[] = {
        {"repeat", 0, 0, G_OPTION_ARG_INT, &repeat, "Execute the whole graph N times", "N"},
        {"stats", 0, 0, G_OPTION_ARG_FILENAME, &stats_path, "Save times and counts as JSON", "FILE"},
        PROFILING_OPTIONS(profiling),
        {NULL},
    };
    g_auto(Session) session = {0};
    Watch watch = {&session, progress_new(false)};
    drivers_pin_threads();
    guard_against_crashes(CRASH_ADVICE);
    int status = session_parse(&session, command, words, options);
    if (status == STATUS_OK)
        status = session_start(&session, (cldag_job_options){.profile = profiling_start(&profiling),
                                                             .mpi = true,
                                                             .on_progress = on_progress,
                                                             .data = &watch});
    if (status != STATUS_OK)
        return status;
    if (repeat == 1)
        drivers_expect_one_execution();

    cldag_error *error = NULL;
    cldag_stats stats;
    g_auto(GStrv) paths = profiling_paths(&profiling, stats_path);
    if ((*paths && !cldag_job_check_destinations(session.job, (const char *const *)paths, &error)) ||
        !cldag_job_prepare(session.job, &error))
        return report_run(&session, error);
    if (cldag_job_tuning_note(session.job))
        fprintf(stderr, "%s\n", cldag_job_tuning_note(session.job));
    guard_against_crashes(CRASH_ADVICE);
    bool ran = cldag_job_measure(session.job, repeat, &stats, &error);
    progress_erase(&watch.progress);
    if (!ran)
        return report_run(&session, error);
    if (!cldag_job_leads(session.job))
        return STATUS_OK;
    progress_summarise_tiles(&watch.so_far);
    status = print_unbound_outputs(&session);
    if (status == STATUS_OK && stats_path)
        status = save_stats(
            stats_path, &stats,
            json_pack("{ss si}", "device", cldag_engine_open(session.engine, NULL), "repeat", repeat));
    return status == STATUS_OK ? profiling_finish(&profiling) : status;
}
