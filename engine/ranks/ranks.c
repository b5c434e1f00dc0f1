#include "ranks/ranks.h"

#include "ranks/launcher.h"

#include <dlfcn.h>
#include <string.h>

#define MODULE "cldag-mpi.so"

enum { NAP_MICROSECONDS = 200, PATIENCE_SECONDS = 20, RANKS_A_SECOND = 10 };

/* The module lies beside the program in a build, and under its prefix once installed. Returns what is wrong,
 * or NULL. */
static const char *start_mpi(Ranks *ranks, int seconds)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : "/");
    g_autofree char *built = g_build_filename(folder, MODULE, NULL);
    g_autofree char *installed = g_build_filename(folder, "..", "lib", "cldag", MODULE, NULL);
    const char *path = g_file_test(built, G_FILE_TEST_EXISTS)       ? built
                       : g_file_test(installed, G_FILE_TEST_EXISTS) ? installed
                                                                    : MODULE;
    void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    ranks->transport = module ? dlsym(module, TRANSPORT_SYMBOL) : NULL;
    if (!ranks->transport)
        return dlerror();
    Opening opening = ranks->transport->open(&ranks->seat, seconds);
    if (opening == OPENING_TIMED_OUT)
        return "not every rank has started it\n"
               "if a script runs cldag on some ranks only, leave out its 'exec'; if they are just slow, add "
               "--mpi";
    if (opening == OPENING_LACKS_THREADS)
        return "it does not support threads";
    return ranks->seat.size > 1 ? NULL : "it does not know this launcher; try srun --mpi=pmix";
}

bool ranks_join(Ranks *ranks, JoinRule rule, GError **error)
{
    *ranks = (Ranks){.seat = {.size = 1, .host_size = 1}};
    Launcher launcher = rule == JOIN_NEVER ? (Launcher){.size = 1} : launcher_find();
    if (launcher.size == 1)
        return true;
    if (rule != JOIN_ALWAYS && !(rule == JOIN_IF_UNIFORM ? launcher.is_uniform : launcher.is_direct)) {
        ranks->unshared = launcher.size;
        return true;
    }
    /* What looks like the launcher's own command may be a script's `exec`, which other ranks never reach. */
    int seconds = rule == JOIN_ALWAYS || launcher.is_uniform
                      ? G_MAXINT
                      : PATIENCE_SECONDS + launcher.size / RANKS_A_SECOND;
    const char *obstacle = launcher.offers_mpi || rule == JOIN_ALWAYS
                               ? start_mpi(ranks, seconds)
                               : "the launcher offers none; try srun --mpi=pmix";
    return !obstacle || fail(error, ERROR_USAGE, "%d ranks were started, but MPI cannot be used: %s",
                             launcher.size, obstacle);
}

void ranks_send(const Ranks *ranks, int to, const void *message, size_t bytes)
{
    ranks->transport->send(to, message, (int)bytes);
}

GBytes *ranks_poll(const Ranks *ranks, int from, int *sender)
{
    int bytes = 0, rank = ranks->transport ? ranks->transport->probe(from, &bytes) : -1;
    if (rank < 0)
        return NULL;
    void *message = g_malloc((size_t)bytes);
    ranks->transport->receive(rank, message, bytes);
    if (sender)
        *sender = rank;
    return g_bytes_new_take(message, (size_t)bytes);
}

/* MPI's own waits spin, and would take a core from the work. */
GBytes *ranks_await(const Ranks *ranks, int from, int *sender)
{
    GBytes *message;
    while (!(message = ranks_poll(ranks, from, sender)))
        g_usleep(NAP_MICROSECONDS);
    return message;
}

void ranks_gather(const Ranks *ranks, const void *mine, size_t bytes, void *all)
{
    if (!ranks->transport) {
        memcpy(all, mine, bytes);
        return;
    }
    ranks->transport->start_gather(mine, (int)bytes, all);
    while (!ranks->transport->has_gathered())
        g_usleep(NAP_MICROSECONDS);
}
