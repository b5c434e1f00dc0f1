#include "runtime/device.h"

#include "base/shape.h"
#include "runtime/module.h"
#include "runtime/reloads.h"

#include <CL/cl_ext.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_TEXT = 16384 };

/* A run of queries that remembers its first failure. */
typedef struct {
    cl_device_id id;
    cl_int status;
} Query;

static void ask(Query *query, cl_device_info what, size_t size, void *answer)
{
    if (query->status == CL_SUCCESS)
        query->status = clGetDeviceInfo(query->id, what, size, answer, NULL);
}

/* For cl_uint and cl_bool. */
static cl_uint ask_uint(Query *query, cl_device_info what)
{
    cl_uint answer = 0;
    ask(query, what, sizeof answer, &answer);
    return answer;
}

/* For cl_ulong and bit fields. */
static cl_ulong ask_ulong(Query *query, cl_device_info what)
{
    cl_ulong answer = 0;
    ask(query, what, sizeof answer, &answer);
    return answer;
}

static size_t ask_size(Query *query, cl_device_info what)
{
    size_t answer = 0;
    ask(query, what, sizeof answer, &answer);
    return answer;
}

static char *ask_text(Query *query, cl_device_info what)
{
    char answer[LONGEST_TEXT] = "";
    ask(query, what, sizeof answer - 1, answer);
    return g_strdup(g_strstrip(answer));
}

static char *ask_platform_name(Query *query)
{
    cl_platform_id platform = NULL;
    char answer[LONGEST_TEXT] = "";
    ask(query, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform);
    if (query->status == CL_SUCCESS)
        query->status = clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof answer - 1, answer, NULL);
    return g_strdup(answer);
}

static void probe_limits(Query *query, Target *target)
{
    size_t group_dims[MAX_RANK] = {0};
    ask(query, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof group_dims, group_dims);
    memcpy(target->group_dims, group_dims, sizeof target->group_dims);
    target->group_size = ask_size(query, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    target->compute_units = (int)ask_uint(query, CL_DEVICE_MAX_COMPUTE_UNITS);
    target->vector_bytes = (int)(ask_uint(query, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT) * sizeof(cl_float));
    target->alignment = ask_uint(query, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / CHAR_BIT;
    target->global_bytes = ask_ulong(query, CL_DEVICE_GLOBAL_MEM_SIZE);
    target->allocation_bytes = ask_ulong(query, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    target->local_bytes = ask_ulong(query, CL_DEVICE_LOCAL_MEM_SIZE);
    target->constant_bytes = ask_ulong(query, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
    target->cache_bytes = ask_ulong(query, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
    target->parameter_bytes = ask_size(query, CL_DEVICE_MAX_PARAMETER_SIZE);
    target->image2d_dims[0] = ask_size(query, CL_DEVICE_IMAGE2D_MAX_WIDTH);
    target->image2d_dims[1] = ask_size(query, CL_DEVICE_IMAGE2D_MAX_HEIGHT);
    target->image3d_dims[0] = ask_size(query, CL_DEVICE_IMAGE3D_MAX_WIDTH);
    target->image3d_dims[1] = ask_size(query, CL_DEVICE_IMAGE3D_MAX_HEIGHT);
    target->image3d_dims[2] = ask_size(query, CL_DEVICE_IMAGE3D_MAX_DEPTH);
}

static void probe_features(Query *query, Target *target)
{
    g_autofree char *extensions = ask_text(query, CL_DEVICE_EXTENSIONS);
    g_autofree char *profile = ask_text(query, CL_DEVICE_PROFILE);
    target->shares_memory = ask_uint(query, CL_DEVICE_HOST_UNIFIED_MEMORY);
    target->out_of_order =
        ask_ulong(query, CL_DEVICE_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    target->has_double = strstr(extensions, "cl_khr_fp64");
    target->has_half = strstr(extensions, "cl_khr_fp16");
    target->has_long = g_str_equal(profile, "FULL_PROFILE") || strstr(extensions, "cles_khr_int64");
    target->has_images = ask_uint(query, CL_DEVICE_IMAGE_SUPPORT);
    cl_ulong floats = ask_ulong(query, CL_DEVICE_SINGLE_FP_CONFIG);
    target->has_fma = floats & CL_FP_FMA;
    target->exact_divide = floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    cl_uint generation = strstr(extensions, "cl_nv_device_attribute_query")
                             ? ask_uint(query, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)
                             : 0;
    target->has_double_mma = generation == 9;
    target->has_ptx = generation >= 8;
}

static const char *why_unusable(Query *query, const DeviceInfo *info)
{
    if (!ask_uint(query, CL_DEVICE_AVAILABLE))
        return "it is not available";
    if (!ask_uint(query, CL_DEVICE_COMPILER_AVAILABLE))
        return "it has no compiler";
    if (g_str_has_prefix(info->version, "OpenCL 1.0") || g_str_has_prefix(info->version, "OpenCL 1.1"))
        return "it is older than OpenCL 1.2";
    return NULL;
}

static size_t host_cache(int name, size_t usual)
{
    long bytes = sysconf(name);
    return bytes > 0 ? (size_t)bytes : usual;
}

/* OpenCL reports none of this. A CPU device is the host, and GPUs are much alike. */
static void describe_cores(Target *target)
{
    if (!target->cpu) {
        target->vector_bytes = sizeof(cl_float);
        target->vector_registers = 128;
        target->l1_bytes = target->l2_bytes = 64 << 10;
        return;
    }
    guint64 most = 0;
    const char *limit = g_getenv("CLDAG_VECTOR_BYTES");
    if (limit && g_ascii_string_to_unsigned(limit, 10, 16, 64, &most, NULL))
        target->vector_bytes = MIN(target->vector_bytes, 1 << g_bit_nth_msf(most, -1));
#ifdef __x86_64__
    target->vector_registers = target->vector_bytes >= 64 ? 32 : 16;
#else
    target->vector_registers = 32;
#endif
    target->l1_bytes = host_cache(_SC_LEVEL1_DCACHE_SIZE, 32 << 10);
    target->l2_bytes = host_cache(_SC_LEVEL2_CACHE_SIZE, 512 << 10);
}

/* Lets the code and the plans that are meant for GPUs be tested on any device. */
static void imitate_gpu(Target *target)
{
    target->cpu = target->shares_memory = false;
    target->alignment = MAX(target->alignment, 512);
    target->local_bytes = MIN(target->local_bytes, 49152);
    target->group_size = MIN(target->group_size, 1024);
    for (int axis = 0; axis < 3; axis++)
        target->group_dims[axis] = MIN(target->group_dims[axis], axis < 2 ? 1024 : 64);
}

DeviceInfo *device_info_new(cl_device_id id, GError **error)
{
    Query query = {.id = id};
    g_autoptr(DeviceInfo) info = g_new0(DeviceInfo, 1);
    info->id = id;
    info->index = -1;
    info->name = ask_text(&query, CL_DEVICE_NAME);
    info->platform = ask_platform_name(&query);
    info->driver = ask_text(&query, CL_DRIVER_VERSION);
    info->version = ask_text(&query, CL_DEVICE_VERSION);
    cl_device_type type = ask_ulong(&query, CL_DEVICE_TYPE);
    info->kind = type & CL_DEVICE_TYPE_GPU ? "gpu" : type & CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
    info->target.name = info->name;
    info->unusable = why_unusable(&query, info);
    info->quirks = quirks_of(info->platform, info->name, info->driver, type);
    quirks_set_environment(&info->quirks);
    info->target.cpu = info->quirks.native_clang;
    probe_limits(&query, &info->target);
    probe_features(&query, &info->target);
    info->target.most_turns = info->quirks.most_turns;
    info->target.one_queue = info->quirks.ignores_other_queues;
    info->target.out_of_order &= !info->quirks.out_of_order_deadlocks;

    if (!g_strcmp0(g_getenv("CLDAG_STYLE"), "gpu"))
        imitate_gpu(&info->target);
    describe_cores(&info->target);
    return opencl_ok(query.status, "clGetDeviceInfo", error) ? g_steal_pointer(&info) : NULL;
}

void device_info_free(DeviceInfo *info)
{
    g_free(info->name);
    g_free(info->platform);
    g_free(info->driver);
    g_free(info->version);
    g_free(info);
}

bool device_check_usable(const DeviceInfo *info, GError **error)
{
    return !info->unusable ||
           fail(error, ERROR_DEVICE, "the OpenCL device '%s' cannot be used: %s", info->name, info->unusable);
}

static cl_context take_context(cl_device_id id, cl_context theirs, GError **error)
{
    if (theirs)
        return CL_CALL(error, clRetainContext, theirs) ? theirs : NULL;
    cl_int status;
    cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    return opencl_ok(status, "clCreateContext", error) ? context : NULL;
}

static cl_device_id first_device(cl_context context, GError **error)
{
    size_t bytes;
    if (!CL_CALL(error, clGetContextInfo, context, CL_CONTEXT_DEVICES, 0, NULL, &bytes))
        return NULL;
    g_autofree cl_device_id *ids = g_malloc(bytes);
    return CL_CALL(error, clGetContextInfo, context, CL_CONTEXT_DEVICES, bytes, ids, NULL) ? ids[0] : NULL;
}

Device *device_open(cl_device_id id, cl_context context, GError **error)
{
    if (!id && !(id = first_device(context, error)))
        return NULL;
    g_autoptr(DeviceInfo) info = device_info_new(id, error);
    if (!info || !device_check_usable(info, error) || !(context = take_context(id, context, error)))
        return NULL;
    Device *device = g_new(Device, 1);
    *device = (Device){.info = g_steal_pointer(&info), .context = context, .modules = modules_new()};
    device->reloads = reloads_new(device->info);
    return device;
}

void device_close(Device *device)
{
    g_clear_pointer(&device->reloads, reloads_free);
    modules_free(device->modules);
    clReleaseContext(device->context);
    device_info_free(device->info);
    g_free(device);
}

cl_command_queue device_new_queue(const Device *device, cl_command_queue_properties properties,
                                  GError **error)
{
    cl_int status;
    cl_command_queue queue = clCreateCommandQueue(device->context, device->info->id, properties, &status);
    return opencl_ok(status, "clCreateCommandQueue", error) ? queue : NULL;
}
