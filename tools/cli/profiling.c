/* --trace, --report and --profile, for every command that runs a graph. */
#include "cli.h"

#include <stdio.h>

cldag_profile *profiling_start(Profiling *profiling)
{
    if (profiling->trace || profiling->report || profiling->table) {
        profiling->profile = cldag_profile_new();
        if (profiling->report)
            cldag_profile_show_data(profiling->profile);
        drivers_expect_timing();
    }
    return profiling->profile;
}

char **profiling_paths(const Profiling *profiling, const char *stats_path)
{
    g_autoptr(GStrvBuilder) given = g_strv_builder_new();
    const char *paths[] = {stats_path, profiling->trace, profiling->report};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (paths[i])
            g_strv_builder_add(given, paths[i]);
    return g_strv_builder_end(given);
}

static int save_rendering(const char *path, char *(*render)(const cldag_profile *),
                          const cldag_profile *profile)
{
    if (!path)
        return STATUS_OK;
    char *text = render(profile);
    int status = save(path, text);
    cldag_free(text);
    return status;
}

int profiling_finish(const Profiling *profiling)
{
    if (profiling->table) {
        char *table = cldag_profile_table(profiling->profile);
        fputs(table, stdout);
        cldag_free(table);
    }
    int traced = save_rendering(profiling->trace, cldag_profile_trace, profiling->profile);
    int reported = save_rendering(profiling->report, cldag_profile_report, profiling->profile);
    return MAX(traced, reported);
}

void profiling_clear(Profiling *profiling)
{
    cldag_profile_free(profiling->profile);
    g_free(profiling->trace);
    g_free(profiling->report);
}
