#include "base/machine.h"

#include <glib.h>
#include <math.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"

enum { MOST_CPUS = 8192 };

/* The number that follows `key` in a file of the kernel's; NaN if there is none, as when it says "max". */
static double read_number(const char *folder, const char *name, const char *key)
{
    g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
    const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, key) : NULL;
    if (!found)
        return NAN;
    char *end = NULL;
    double number = g_ascii_strtod(found + strlen(key), &end);
    return end > found + strlen(key) && number >= 0 ? number : NAN;
}

/* The least that the process's cgroup and those above it allow, in either version of cgroups. A container
 * sees its own cgroup as the root, which is the last to be asked. */
static double least_allowed(const char *controller, double (*allowed)(const char *folder))
{
    g_autofree char *text = NULL;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents("/proc/self/cgroup", &text, NULL, NULL) ? text : "", "\n", -1);
    double least = INFINITY;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (*controllers && !g_strv_contains((const char *const *)controllers, controller))
            continue;
        for (char *end = strchr(fields[2], '\0'); end; end = strrchr(fields[2], '/')) {
            *end = '\0';
            g_autofree char *folder = g_build_filename(CGROUPS, fields[1], fields[2], NULL);
            least = fmin(least, allowed(folder));
        }
    }
    return least;
}

static double allowed_cores(const char *folder)
{
    return fmin(read_number(folder, "cpu.max", "") / read_number(folder, "cpu.max", " "),
                read_number(folder, "cpu.cfs_quota_us", "") / read_number(folder, "cpu.cfs_period_us", ""));
}

int machine_cores(int sharers)
{
    double cores = fmin((double)sysconf(_SC_NPROCESSORS_ONLN), least_allowed("cpu", allowed_cores)) / sharers;
    cpu_set_t mask[MOST_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof mask, mask) == 0)
        cores = fmin(cores, CPU_COUNT_S(sizeof mask, mask));
    return (int)fmax(ceil(cores), 1);
}

static double memory_left(const char *folder, double limit, const char *usage, const char *active_cache,
                          const char *inactive_cache)
{
    if (isnan(limit))
        return NAN;
    double used = read_number(folder, usage, "") - fmax(read_number(folder, "memory.stat", active_cache), 0) -
                  fmax(read_number(folder, "memory.stat", inactive_cache), 0);
    return limit - fmax(used, 0);
}

static double allowed_memory(const char *folder)
{
    double limit = fmin(read_number(folder, "memory.max", ""), read_number(folder, "memory.high", ""));
    return fmin(memory_left(folder, limit, "memory.current", "\nactive_file ", "\ninactive_file "),
                memory_left(folder, read_number(folder, "memory.limit_in_bytes", ""), "memory.usage_in_bytes",
                            "\ntotal_active_file ", "\ntotal_inactive_file "));
}

size_t machine_memory(void)
{
    double bytes = fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
                        1024 * read_number("/proc", "meminfo", "MemAvailable:"));
    return (size_t)fmax(fmin(bytes, least_allowed("memory", allowed_memory)), 0);
}

size_t machine_unwritten_bytes(void)
{
    double kibibytes =
        read_number("/proc", "meminfo", "\nDirty:") + read_number("/proc", "meminfo", "\nWriteback:");
    return (size_t)(1024 * fmax(kibibytes, 0));
}
