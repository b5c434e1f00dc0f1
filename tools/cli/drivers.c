/* The quirks of drivers that only their environment can answer. A library must not change that, so they are
 * here, and all others are in engine/runtime/quirks.c. Each applies if it comes before the first device is
 * opened, and none replaces what the user has set. */
#include "cli.h"

#include <sched.h>
#include <unistd.h>

/* PoCL would start a thread for every core of the machine. */
void drivers_limit_threads(void)
{
    int cores = cldag_cores();
    g_autofree char *count = g_strdup_printf("%d", cores);
    if (cores < sysconf(_SC_NPROCESSORS_ONLN))
        g_setenv("POCL_MAX_PTHREAD_COUNT", count, false);
}

/* Linux often wakes all of PoCL's threads on one core, and a kernel of a few milliseconds ends before they
 * spread. PoCL pins thread i to core i and aborts if it cannot, so this needs every core, and a thread for
 * each. */
void drivers_pin_threads(void)
{
    cpu_set_t allowed;
    bool fits = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    for (long core = sysconf(_SC_NPROCESSORS_CONF); core-- > 0;)
        fits = fits && CPU_ISSET(core, &allowed);
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        fits = fits && !g_regex_match_simple("^POCL_.*(THREAD|CU_COUNT)", *name, G_REGEX_RAW, 0);
    if (fits)
        g_setenv("POCL_AFFINITY", "1", false);
}

/* Timed kernels that share one of NVIDIA's hardware channels cannot overlap, as they do untimed. */
void drivers_expect_timing(void)
{
    g_setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", false);
}

/* NVIDIA's driver opens eight channels, so that one queue's waits seldom hold up another. Six fewer save 0.1
 * s and 37 MiB of the host's memory, which is more than one execution gains from them. */
void drivers_expect_one_execution(void)
{
    g_setenv("CUDA_DEVICE_MAX_CONNECTIONS", "2", false);
}
