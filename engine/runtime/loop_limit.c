#include "runtime/loop_limit.h"

#include "clc/caller.h"
#include "runtime/signature.h"
#include "runtime/state.h"

#define WRAPPER_PREFIX "cldag_watched_"

/* The turns come from memory, so that no compiler can unroll the loop. */
typedef struct {
    cl_int turns;
    cl_int first_cut; /* the least number of a command that was cut short */
} Report;

static const Report clean = {2, CL_INT_MAX};

struct LoopLimit {
    const Device *device;
    cl_mem report;
    GPtrArray *commands; /* by their numbers in the report */
};

static const char *wrapper_text(Arena *arena, const char *name, const Signature *signature)
{
    Caller *caller = caller_new(arena);
    for (int i = 0; i < signature->parameter_count; i++)
        caller_pass(caller, caller_take(caller, &signature->parameters[i]));
    const char *report = caller_take(caller, &(Parameter){.kind = PARAMETER_GLOBAL, .spelling = "int"});
    const char *command = caller_take(caller, &(Parameter){.kind = PARAMETER_VALUE, .spelling = "int"});
    /* The spare lanes of llvmpipe's vectors would otherwise loop on zeros, and use up the turns. */
    g_string_append(caller->before, "    if (get_local_id(0) < get_local_size(0))\n    ");
    g_string_printf(caller->after,
                    "    int cldag_left = %1$s[0];\n"
                    "    do cldag_left >>= 1; while (cldag_left > 0);\n"
                    "    if (cldag_left) atomic_min(%1$s + 1, %2$s);\n",
                    report, command);
    return caller_text(caller, arena_printf(arena, WRAPPER_PREFIX "%s", name), name);
}

cl_program loop_limit_build(const Device *device, const Program *program, const Source *source,
                            cl_program built, Where user, GError **error)
{
    g_autoptr(GVariant) signatures = signatures_probe(device, program, source, built, user, error);
    if (!signatures)
        return NULL;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) wrappers = g_string_new(NULL);
    for (const char **name = signatures_names(signatures, arena); *name; name++)
        g_string_append(wrappers, wrapper_text(arena, *name, signatures_find(signatures, *name, arena)));
    return compiler_build(device, program, source, wrappers->str, user, error);
}

LoopLimit *loop_limit_new(const Device *device, GError **error)
{
    cl_int status;
    cl_mem report =
        clCreateBuffer(device->context, CL_MEM_COPY_HOST_PTR, sizeof clean, (void *)&clean, &status);
    return opencl_ok(status, "clCreateBuffer", error)
               ? g_memdup2(&(LoopLimit){device, report, g_ptr_array_new()}, sizeof(LoopLimit))
               : NULL;
}

void loop_limit_free(LoopLimit *limit)
{
    clReleaseMemObject(limit->report);
    g_ptr_array_unref(limit->commands);
    g_free(limit);
}

cl_kernel loop_limit_kernel(LoopLimit *limit, cl_program built, const Command *command, GError **error)
{
    g_autofree char *name = g_strconcat(WRAPPER_PREFIX, command->launch->entry, NULL);
    cl_kernel kernel = opencl_new_kernel(built, name, error);
    cl_uint index = (cl_uint)command->launch->arg_count;
    cl_int number = (cl_int)limit->commands->len;
    g_ptr_array_add(limit->commands, (void *)command);
    if (kernel && !(CL_CALL(error, clSetKernelArg, kernel, index, sizeof(cl_mem), &limit->report) &&
                    CL_CALL(error, clSetKernelArg, kernel, index + 1, sizeof number, &number)))
        g_clear_pointer(&kernel, clReleaseKernel);
    return kernel;
}

bool loop_limit_check(LoopLimit *limit, cl_command_queue queue, GError **error)
{
    Report report;
    if (!CL_CALL(error, clEnqueueReadBuffer, queue, limit->report, CL_TRUE, 0, sizeof report, &report, 0,
                 NULL, NULL))
        return false;
    if (report.first_cut == clean.first_cut)
        return true;
    const Command *command = limit->commands->pdata[report.first_cut];
    const DeviceInfo *info = limit->device->info;
    return CL_CALL(error, clEnqueueWriteBuffer, queue, limit->report, CL_TRUE, 0, sizeof clean, &clean, 0,
                   NULL, NULL) &&
           fail_at(error, ERROR_DEVICE, command_place(command),
                   "'%s' loops more than the %d times that the device '%s' allows a work-item\n"
                   "share the work among more work-items, or choose another device with --device",
                   command->label, info->quirks.most_turns, info->name);
}
