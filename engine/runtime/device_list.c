/* Finding devices, and choosing among them. */
#include "runtime/device.h"

#include "base/arena.h"

#include <CL/cl_ext.h>
#include <string.h>

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 128 };

static bool add_devices(GPtrArray *list, cl_platform_id platform, GError **error)
{
    cl_device_id ids[MOST_DEVICES];
    cl_uint count = 0;
    cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &count);
    if (status == CL_DEVICE_NOT_FOUND)
        return true;
    if (!opencl_ok(status, "clGetDeviceIDs", error))
        return false;
    for (cl_uint i = 0; i < MIN(count, MOST_DEVICES); i++) {
        DeviceInfo *info = device_info_new(ids[i], error);
        if (!info)
            continue;
        info->index = (int)list->len;
        g_ptr_array_add(list, info);
    }
    return true;
}

static GPtrArray *find_devices(GError **error)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    cl_int status = clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    if (status != CL_PLATFORM_NOT_FOUND_KHR && !opencl_ok(status, "clGetPlatformIDs", error))
        return NULL;

    /* A broken driver matters only if no other works. */
    g_autoptr(GError) broken = NULL;
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func((GDestroyNotify)device_info_free);
    for (cl_uint i = 0; i < MIN(count, MOST_PLATFORMS); i++)
        add_devices(list, platforms[i], &broken);
    if (list->len > 0)
        return g_steal_pointer(&list);
    const char *advice =
        count > 0 ? "a driver is there but offers none; PoCL does so if it cannot write to its cache, "
                    "which POCL_CACHE_DIR moves"
                  : "install your GPU's OpenCL driver, or PoCL (pocl-opencl-icd) for the CPU";
    fail(error, ERROR_DEVICE, "no OpenCL device was found\n  %s", broken ? broken->message : advice);
    return NULL;
}

GPtrArray *device_list(GError **error)
{
    /* Drivers start up inside the first query, and PoCL tells a second thread meanwhile that it has no
     * device. */
    static GMutex starting;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&starting);
    return find_devices(error);
}

static bool is_gpu(const DeviceInfo *info)
{
    return g_str_equal(info->kind, "gpu");
}

static int rank_of(const DeviceInfo *info)
{
    if (info->unusable)
        return -1;
    if (is_gpu(info))
        return info->target.shares_memory ? 3 : 4;
    return g_str_equal(info->kind, "cpu") + info->target.cpu;
}

static bool is_better(const DeviceInfo *a, const DeviceInfo *b)
{
    return rank_of(a) != rank_of(b) ? rank_of(a) > rank_of(b)
                                    : a->target.compute_units > b->target.compute_units;
}

static bool matches(const DeviceInfo *info, const char *word)
{
    guint64 index;
    if (g_ascii_string_to_unsigned(word, 10, 0, MOST_DEVICES, &index, NULL))
        return (int)index == info->index;
    if (!g_ascii_strcasecmp(word, "gpu") || !g_ascii_strcasecmp(word, "cpu"))
        return !g_ascii_strcasecmp(word, info->kind);
    return strcasestr(info->name, word) || strcasestr(info->platform, word) ||
           strcasestr(info->version, word);
}

static DeviceInfo *best_match(const GPtrArray *list, const char *word)
{
    DeviceInfo *best = NULL;
    FOR_EACH (DeviceInfo, info, list)
        if (matches(info, word) && (!best || is_better(info, best)))
            best = info;
    return best;
}

DeviceInfo *device_preferred(const GPtrArray *list)
{
    DeviceInfo *best = best_match(list, "");
    return best->unusable ? NULL : best;
}

static bool fail_to_match(const GPtrArray *list, const char *word, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    FOR_EACH (DeviceInfo, info, list)
        g_string_append_printf(known, "\n  %d  %s  %s", info->index, info->kind, info->name);
    return fail(error, ERROR_USAGE, "no OpenCL device matches '%s'; these are here:%s", word, known->str);
}

static bool pick(const GPtrArray *list, const char *choice, GPtrArray *picked, GError **error)
{
    if (!g_ascii_strcasecmp(choice, "all")) {
        FOR_EACH (DeviceInfo, info, list)
            if (is_gpu(info) && !info->unusable)
                g_ptr_array_add(picked, info);
    } else {
        g_auto(GStrv) words = g_strsplit(choice, ",", -1);
        for (char **word = words; *word; word++) {
            DeviceInfo *info = best_match(list, g_strstrip(*word));
            if (!info)
                return fail_to_match(list, *word, error);
            g_ptr_array_add(picked, info);
        }
    }
    if (picked->len == 0)
        g_ptr_array_add(picked, best_match(list, ""));
    FOR_EACH (const DeviceInfo, info, picked)
        if (!device_check_usable(info, error))
            return false;
    return true;
}

GPtrArray *device_choose(const char *choice, GError **error)
{
    g_autoptr(GPtrArray) list = device_list(error);
    g_autoptr(GPtrArray) picked = g_ptr_array_new();
    if (!list || !pick(list, choice ? choice : "", picked, error))
        return NULL;
    for (guint i = list->len; i-- > 0;)
        if (!g_ptr_array_find(picked, list->pdata[i], NULL))
            g_ptr_array_remove_index(list, i);
    return g_steal_pointer(&list);
}

bool devices_open(const char *choice, int sharer, int sharers, GPtrArray *devices, GError **error)
{
    g_autoptr(GPtrArray) chosen = device_choose(choice, error);
    if (!chosen)
        return false;
    for (guint i = (guint)sharer % chosen->len; i < chosen->len; i += (guint)sharers) {
        Device *device = device_open(((DeviceInfo *)chosen->pdata[i])->id, NULL, error);
        if (!device)
            return false;
        g_ptr_array_add(devices, device);
    }
    return true;
}
