/* The list of devices, for people and for scripts. */
#include "base/machine.h"
#include "job/handles.h"
#include "trace/words.h"

static char *features_of(const Target *target)
{
    return g_strconcat(target->out_of_order ? "out-of-order queues" : "in-order queues",
                       target->has_double ? ", double" : "", target->has_half ? ", half" : "",
                       target->has_images ? ", images" : "",
                       target->shares_memory ? ", shares the host's memory" : "", NULL);
}

static char *as_text(const GPtrArray *devices, int preferred)
{
    g_autoptr(Arena) arena = arena_new();
    GString *text = g_string_new(NULL);
    FOR_EACH (const DeviceInfo, info, devices) {
        const Target *target = &info->target;
        g_autofree char *features = features_of(target);
        g_string_append_printf(text, "%d  %s  %s%s\n", info->index, info->kind, info->name,
                               info->index == preferred ? "  (default)" : "");
        g_string_append_printf(text, "   %s, driver %s\n", info->platform, info->driver);
        if (info->unusable)
            g_string_append_printf(text, "   cannot be used: %s\n", info->unusable);
        g_string_append_printf(text, "   %s, work-groups of up to %zu with %s of local memory\n",
                               words_count(arena, target->compute_units, "compute unit"), target->group_size,
                               words_bytes(arena, (double)target->local_bytes));
        g_string_append_printf(text, "   %s of memory, up to %s in one buffer\n   %s\n",
                               words_bytes(arena, (double)target->global_bytes),
                               words_bytes(arena, (double)target->allocation_bytes), features);
    }
    return g_string_free(text, false);
}

static char *as_json(const GPtrArray *devices, int preferred)
{
    json_t *list = json_array();
    FOR_EACH (const DeviceInfo, info, devices) {
        const Target *t = &info->target;
        json_t *device = json_pack("{si ss so so so sb}", "index", info->index, "kind", info->kind, "name",
                                   json_text(info->name), "platform", json_text(info->platform), "driver",
                                   json_text(info->driver), "default", info->index == preferred);
        json_object_update_new(device,
                               json_pack("{si sI sI sI sI}", "compute_units", t->compute_units, "group_size",
                                         (json_int_t)t->group_size, "local_bytes", (json_int_t)t->local_bytes,
                                         "global_bytes", (json_int_t)t->global_bytes, "allocation_bytes",
                                         (json_int_t)t->allocation_bytes));
        json_object_update_new(device, json_pack("{sb sb sb sb sb}", "out_of_order", t->out_of_order,
                                                 "double", t->has_double, "half", t->has_half, "images",
                                                 t->has_images, "shares_memory", t->shares_memory));
        json_object_set_new(device, "usable", json_boolean(!info->unusable));
        json_object_set_new(device, "vector_bytes", json_integer(t->vector_bytes));
        json_array_append_new(list, device);
    }
    return json_finish(list, JSON_INDENT(2));
}

char *cldag_devices_text(bool json, cldag_error **error)
{
    GError *cause = NULL;
    g_autoptr(GPtrArray) devices = device_list(&cause);
    if (!devices)
        return api_result(NULL, &cause, error);
    const DeviceInfo *preferred = device_preferred(devices);
    return (json ? as_json : as_text)(devices, preferred ? preferred->index : -1);
}

int cldag_cores(void)
{
    return machine_cores(1);
}
