/* Calls that the real driver answers, unless it is their turn to fail. */
#include "hostile.h"

// clang-format off
#define PLAIN(function, parameters, ...) \
    cl_int function parameters \
    { \
        MAY_FAIL(); \
        return REAL(function)(__VA_ARGS__); \
    }
#define QUERY(function, Object, Name) \
    PLAIN(function, (Object object, Name name, size_t room, void *value, size_t *size), object, name, room, value, size)
#define QUERY_OF_PAIR(function, Object, Other, Name) \
    PLAIN(function, (Object object, Other other, Name name, size_t room, void *value, size_t *size), \
          object, other, name, room, value, size)
#define CREATOR(Object, function, parameters, ...) \
    Object function parameters \
    { \
        MAY_FAIL_CREATING(status); \
        return hostile_hand_out(REAL(function)(__VA_ARGS__, status)); \
    }

QUERY(clGetCommandQueueInfo, cl_command_queue, cl_command_queue_info)
QUERY(clGetEventInfo, cl_event, cl_event_info)
QUERY(clGetKernelInfo, cl_kernel, cl_kernel_info)
QUERY(clGetMemObjectInfo, cl_mem, cl_mem_info)
QUERY(clGetPlatformInfo, cl_platform_id, cl_platform_info)
QUERY(clGetProgramInfo, cl_program, cl_program_info)
QUERY_OF_PAIR(clGetKernelArgInfo, cl_kernel, cl_uint, cl_kernel_arg_info)
QUERY_OF_PAIR(clGetProgramBuildInfo, cl_program, cl_device_id, cl_program_build_info)

PLAIN(clGetPlatformIDs, (cl_uint room, cl_platform_id *platforms, cl_uint *count), room, platforms, count)
PLAIN(clBuildProgram, (cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                       void (*notify)(cl_program, void *), void *data),
      program, count, devices, options, notify, data)

CREATOR(cl_context, clCreateContext,
        (const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
         void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status),
        properties, count, devices, notify, data)
CREATOR(cl_program, clCreateProgramWithBinary,
        (cl_context context, cl_uint count, const cl_device_id *devices, const size_t *sizes,
         const unsigned char **binaries, cl_int *statuses, cl_int *status),
        context, count, devices, sizes, binaries, statuses)
CREATOR(cl_mem, clCreateImage,
        (cl_context context, cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *description,
         void *data, cl_int *status),
        context, flags, format, description, data)
CREATOR(cl_sampler, clCreateSampler,
        (cl_context context, cl_bool normalized, cl_addressing_mode addressing, cl_filter_mode filter, cl_int *status),
        context, normalized, addressing, filter)
// clang-format on
