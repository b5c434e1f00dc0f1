/* OpenCL devices: finding them, describing them and opening them. */
#pragma once

#include "base/target.h"
#include "runtime/opencl.h"
#include "runtime/quirks.h"

typedef struct {
    cl_device_id id;
    int index; /* in device_list; -1 for a device that the caller brought */
    char *name, *platform, *driver, *version;
    const char *kind;     /* "gpu", "cpu" or "accelerator" */
    const char *unusable; /* why cldag cannot run on it, such as "it has no compiler"; or NULL */
    Target target;
    Quirks quirks;
} DeviceInfo;

DeviceInfo *device_info_new(cl_device_id id, GError **error);
void device_info_free(DeviceInfo *info);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DeviceInfo, device_info_free)

bool device_check_usable(const DeviceInfo *info, GError **error);

/* Every device of every platform, as DeviceInfo that the list owns. Fails if there is none. */
GPtrArray *device_list(GError **error);

/* The best usable GPU in the list, else the best other usable device; or NULL. */
DeviceInfo *device_preferred(const GPtrArray *list);

/* The part of that list which `choice` names; never empty. NULL names the preferred device. Otherwise
 * it is a comma-separated list of indices, parts of names, "cpu" and "gpu", each standing for the best usable
 * device that matches; or "all", which is every usable GPU or, where there is none, the best other device. */
GPtrArray *device_choose(const char *choice, GError **error);

typedef struct Modules Modules;
typedef struct Reloads Reloads;

/* A device with a context and the programs built for it. Any number of threads may use one. */
typedef struct {
    DeviceInfo *info;
    cl_context context;
    Modules *modules;
    Reloads *reloads; /* or NULL */
} Device;

/* With a NULL context the device gets one of its own; otherwise it retains the caller's, whose first device
 * a NULL id stands for. */
Device *device_open(cl_device_id id, cl_context context, GError **error);
/* Opens the devices that `choice` names and adds them to a list. The `sharers` processes of a machine share
 * them out, and this one is number `sharer`. */
bool devices_open(const char *choice, int sharer, int sharers, GPtrArray *devices, GError **error);
/* Everything made from the device must be freed first. */
void device_close(Device *device);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Device, device_close)

cl_command_queue device_new_queue(const Device *device, cl_command_queue_properties properties,
                                  GError **error);
