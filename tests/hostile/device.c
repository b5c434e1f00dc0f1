/* What the device claims to be, and the calls that hold the program to it. */
#include "hostile.h"

#include <string.h>

#define ANSWER(type, answer) (*(type *)value = (answer))

static void pass_for_gpu(cl_device_info name, void *value)
{
    switch (name) {
    case CL_DEVICE_TYPE: ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU); break;
    case CL_DEVICE_HOST_UNIFIED_MEMORY: ANSWER(cl_bool, CL_FALSE); break;
    case CL_DEVICE_MAX_COMPUTE_UNITS: ANSWER(cl_uint, hostile_setting("HOSTILE_GPU")); break;
    case CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT: ANSWER(cl_uint, 1); break;
    case CL_DEVICE_MAX_WORK_GROUP_SIZE: ANSWER(size_t, MIN(*(size_t *)value, 1024)); break;
    case CL_DEVICE_LOCAL_MEM_SIZE: ANSWER(cl_ulong, MIN(*(cl_ulong *)value, 48 << 10)); break;
    default: break;
    }
}

static void hide_extension(char *extensions, const char *name)
{
    char *found = strstr(extensions, name);
    if (found)
        memset(found, ' ', strlen(name));
}

/* The unusable device is known by the address of the real one that answers most of its queries. */
static cl_device_id behind_unusable;
#define UNUSABLE ((cl_device_id)&behind_unusable)

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
                      cl_uint *count)
{
    MAY_FAIL();
    if (!hostile_setting("HOSTILE_UNUSABLE") || room < 2)
        return REAL(clGetDeviceIDs)(platform, type, room, devices, count);
    cl_int status = REAL(clGetDeviceIDs)(platform, type, room - 1, devices + 1, count);
    if (status == CL_SUCCESS) {
        behind_unusable = devices[1];
        devices[0] = UNUSABLE;
        ++*count;
    }
    return status;
}

static void pass_for_unusable(cl_device_info name, size_t room, void *value)
{
    size_t why = hostile_setting("HOSTILE_UNUSABLE");
    if (name == CL_DEVICE_TYPE)
        ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    if ((why == 1 && name == CL_DEVICE_AVAILABLE) || (why == 2 && name == CL_DEVICE_COMPILER_AVAILABLE))
        ANSWER(cl_bool, CL_FALSE);
    if (why == 3 && name == CL_DEVICE_VERSION)
        g_strlcpy(value, "OpenCL 1.1 hostile", room);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size)
{
    MAY_FAIL();
    cl_int status =
        REAL(clGetDeviceInfo)(device == UNUSABLE ? behind_unusable : device, name, room, value, size);
    if (status != CL_SUCCESS || !value)
        return status;
    size_t align = hostile_setting("HOSTILE_ALIGN"), memory = hostile_setting("HOSTILE_MEMORY");
    size_t cache = hostile_setting("HOSTILE_CACHE"), no_double = hostile_setting("HOSTILE_NO_DOUBLE");
    if (hostile_setting("HOSTILE_GPU"))
        pass_for_gpu(name, value);
    if (device == UNUSABLE)
        pass_for_unusable(name, room, value);
    if (align && name == CL_DEVICE_MEM_BASE_ADDR_ALIGN)
        ANSWER(cl_uint, 8 * align);
    if (memory && name == CL_DEVICE_GLOBAL_MEM_SIZE)
        ANSWER(cl_ulong, memory);
    if (memory && name == CL_DEVICE_MAX_MEM_ALLOC_SIZE)
        ANSWER(cl_ulong, memory / 4);
    if (cache && name == CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)
        ANSWER(cl_ulong, cache);
    if (hostile_setting("HOSTILE_IN_ORDER") && name == CL_DEVICE_QUEUE_PROPERTIES)
        ANSWER(cl_command_queue_properties, CL_QUEUE_PROFILING_ENABLE);
    if (no_double && name == CL_DEVICE_DOUBLE_FP_CONFIG)
        ANSWER(cl_device_fp_config, 0);
    if (no_double && name == CL_DEVICE_EXTENSIONS)
        hide_extension(value, "cl_khr_fp64");
    return CL_SUCCESS;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *status)
{
    MAY_FAIL_CREATING(status);
    if (hostile_setting("HOSTILE_IN_ORDER") && properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return hostile_refuse(CL_INVALID_QUEUE_PROPERTIES, status);
    return hostile_hand_out(REAL(clCreateCommandQueue)(context, device, properties, status));
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *status)
{
    MAY_FAIL_CREATING(status);
    g_autoptr(GString) text = g_string_new(NULL);
    if (hostile_setting("HOSTILE_NO_DOUBLE"))
        g_string_append(text, "#undef cl_khr_fp64\n#define double this_device_has_no_double\n#line 1\n");
    for (cl_uint i = 0; i < count; i++)
        g_string_append_len(text, strings[i], lengths && lengths[i] ? (gssize)lengths[i] : -1);
    const char *source = text->str;
    return hostile_hand_out(REAL(clCreateProgramWithSource)(context, 1, &source, NULL, status));
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr, cl_int *status)
{
    MAY_FAIL_CREATING(status);
    size_t memory = hostile_setting("HOSTILE_MEMORY");
    if (memory && size > memory / 4)
        return hostile_refuse(CL_INVALID_BUFFER_SIZE, status);
    g_autofree void *garbage = host_ptr || !size ? NULL : memset(g_malloc(size), 0x7b, size);
    if (garbage)
        flags |= CL_MEM_COPY_HOST_PTR;
    return hostile_hand_out(REAL(clCreateBuffer)(context, flags, size, garbage ? garbage : host_ptr, status));
}

cl_mem clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type, const void *info,
                         cl_int *status)
{
    MAY_FAIL_CREATING(status);
    if (((const cl_buffer_region *)info)->origin % MAX(hostile_setting("HOSTILE_ALIGN"), 1))
        return hostile_refuse(CL_MISALIGNED_SUB_BUFFER_OFFSET, status);
    return hostile_hand_out(REAL(clCreateSubBuffer)(buffer, flags, type, info, status));
}
