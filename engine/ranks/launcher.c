#include "ranks/launcher.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

/* Of Open MPI, of MPICH and its kin, and of Slurm. */
static const char *const size_variables[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
static const char *const rank_variables[] = {"PMIX_RANK", "PMI_RANK", "PMI_FD", "SLURM_PROCID"};

/* A file of /proc/PID that holds texts, each ended by a zero. Empty if it may not be read. */
static GStrv read_texts(pid_t process, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", (int)process, name), *bytes = NULL;
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    gsize size = 0;
    if (g_file_get_contents(path, &bytes, &size, NULL))
        for (const char *text = bytes; text < bytes + size; text += strlen(text) + 1)
            g_strv_builder_add(texts, text);
    return g_strv_builder_end(texts);
}

/* Programs that run the rest of their command line once, on every rank. A script may do anything with it. */
static const char *const wrappers[] = {"apptainer", "env",  "hwloc-bind",  "nice",    "nsys", "numactl",
                                       "perf",      "time", "singularity", "taskset", NULL};

/* Open MPI says what it ran: a program's name without its folder, and the arguments. */
static bool is_launched_command(const char *program, const char *launched)
{
    g_auto(GStrv) words = read_texts(getpid(), "cmdline");
    if (!*words || g_strcmp0(g_getenv("OMPI_NUM_APP_CTX"), "1") != 0)
        return false;
    g_autofree char *name = g_path_get_basename(*words), *arguments = g_strjoinv(" ", words + 1);
    g_autofree char *command = g_strjoin(" ", name, arguments, NULL);
    return g_strv_contains(wrappers, program)
               ? g_str_has_suffix(launched, command)
               : g_str_equal(program, name) && g_str_equal(launched, arguments);
}

/* Of other launchers we know only that they set the variables for their own children. */
static bool is_child_of_launcher(const char *size_variable)
{
    g_auto(GStrv) parent = read_texts(getppid(), "environ");
    bool differs = g_strcmp0(g_environ_getenv(parent, size_variable), g_getenv(size_variable)) != 0;
    for (size_t i = 0; i < G_N_ELEMENTS(rank_variables); i++)
        differs |= g_strcmp0(g_environ_getenv(parent, rank_variables[i]), g_getenv(rank_variables[i])) != 0;
    return differs;
}

Launcher launcher_find(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(size_variables); i++) {
        const char *size = g_getenv(size_variables[i]);
        if (!size)
            continue;
        const char *program = g_getenv("OMPI_COMMAND"), *arguments = g_getenv("OMPI_ARGV");
        bool is_uniform = program && is_launched_command(program, arguments ? arguments : "");
        return (Launcher){
            .size = (int)CLAMP(g_ascii_strtoll(size, NULL, 10), 1, G_MAXINT),
            .offers_mpi = g_getenv("PMIX_RANK") || g_getenv("PMI_RANK"),
            .is_direct = program ? is_uniform : is_child_of_launcher(size_variables[i]),
            .is_uniform = is_uniform,
        };
    }
    return (Launcher){.size = 1};
}
