/* Settings, injected failures, and the count of references. */
#include "hostile.h"

#include "schedule.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_size_t calls;
static atomic_long references;
static const char *_Atomic failed = "";

void *hostile_symbol(const char *name)
{
    return dlsym(RTLD_NEXT, name);
}

size_t hostile_setting(const char *variable)
{
    const char *value = g_getenv(variable);
    return value ? g_ascii_strtoull(value, NULL, 10) : 0;
}

bool hostile_fails(const char *function)
{
    if (++calls != hostile_setting("HOSTILE_FAIL"))
        return false;
    failed = function;
    return true;
}

void *hostile_refuse(cl_int code, cl_int *status)
{
    if (status)
        *status = code;
    return NULL;
}

void *hostile_hand_out(void *object)
{
    references += object != NULL;
    return object;
}

void hostile_abort(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "hostile driver: %s\n", g_strdup_vprintf(format, arguments));
    va_end(arguments);
    _exit(98);
}

__attribute__((destructor)) static void write_report(void)
{
    const char *path = g_getenv("HOSTILE_REPORT");
    FILE *file = path && calls ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "{\"calls\": %zu, \"failed\": \"%s\", \"leaked\": %ld}\n", calls, failed, references);
        fclose(file);
    }
}

// clang-format off
#define COUNTED(function, type, change) \
    cl_int function(type object) \
    { \
        if (!object) \
            hostile_abort(#function " was given NULL"); \
        references += (change); \
        return REAL(function)(object); \
    }
#define REFERENCES(Kind, type) COUNTED(clRetain##Kind, type, 1) COUNTED(clRelease##Kind, type, -1)

REFERENCES(Context, cl_context)
REFERENCES(Event, cl_event)
REFERENCES(Kernel, cl_kernel)
REFERENCES(MemObject, cl_mem)
REFERENCES(Program, cl_program)
REFERENCES(Sampler, cl_sampler)
COUNTED(clRetainCommandQueue, cl_command_queue, 1)
// clang-format on

cl_int clReleaseCommandQueue(cl_command_queue command_queue)
{
    schedule_flush(command_queue);
    references--;
    return REAL(clReleaseCommandQueue)(command_queue);
}
