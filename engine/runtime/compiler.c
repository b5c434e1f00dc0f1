#include "runtime/compiler.h"

#include <string.h>

enum { MOST_ERRORS = 10 };

/* What NVIDIA and Oclgrind call the whole text; their logs take no notice of #line. */
static const char *const whole_text_names[] = {"<kernel>", "input.cl", NULL};

/* "FILE:3:5: error: why" from most compilers, "error: FILE:3:5: why" from PoCL. */
static const char error_pattern[] =
    "^(?|(.+?):(\\d+):(\\d+): (?:fatal )?error: |error: (.+?):(\\d+):(\\d+)(?: <Spelling=.*?>)?: )(.*)$";

static int match_number(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);
    return (int)MIN(g_ascii_strtoll(digits, NULL, 10), G_MAXINT / 2);
}

static void fail_in_text(const Program *program, int line, int column, const char *why, GError **error)
{
    Where origin = program->origin;
    if (!origin.file) {
        SourceFile generated = {"generated code", program->text};
        fail_at(error, ERROR_DEVICE, (Where){&generated, line, column}, "%s\nthis is a fault in cldag", why);
        return;
    }
    if (line == 1 && origin.column != 1 && !g_str_has_prefix(origin.file->text, program->text))
        column = origin.column ? origin.column + column - 1 : 0;
    fail_at(error, ERROR_GRAPH, (Where){origin.file, origin.line + line - 1, column}, "%s", why);
}

/* False if the compiler names a file that is not the user's, such as its own copy of the defines. */
static bool fail_in_header(const char *path, int line, int column, const char *why, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL) || strstr(text, SOURCE_NAME))
        return false;
    g_autofree char *real = g_str_has_prefix(path, "/proc/") ? realpath(path, NULL) : NULL;
    SourceFile header = {real ? real : path, text};
    fail_at(error, ERROR_GRAPH, (Where){&header, line, column}, "%s", why);
    return true;
}

static void fail_with_log(const Program *program, const Source *source, const char *log, Where user,
                          GError **error)
{
    g_autoptr(GRegex) pattern = g_regex_new(error_pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int count = 0;
    for (g_regex_match(pattern, log, 0, &match); g_match_info_matches(match) && count < MOST_ERRORS;
         g_match_info_next(match, NULL), count++) {
        g_autofree char *path = g_match_info_fetch(match, 1);
        g_autofree char *why = g_match_info_fetch(match, 4);
        int line = match_number(match, 2), column = match_number(match, 3);
        if (g_str_has_suffix(path, SOURCE_NAME))
            fail_in_text(program, line, column, why, error);
        else if (g_strv_contains(whole_text_names, path) && line > source->preamble_lines)
            fail_in_text(program, line - source->preamble_lines, column, why, error);
        else if (!fail_in_header(path, line, column, why, error))
            fail_at(error, ERROR_GRAPH, user, "%s", why);
    }
    if (count == 0)
        fail_at(error, program->origin.file && *log ? ERROR_GRAPH : ERROR_DEVICE, user,
                "the OpenCL compiler refused the kernel%s%s", *log ? "\n" : "", log);
}

static char *build_log(const Device *device, cl_program built)
{
    size_t size = 0;
    clGetProgramBuildInfo(built, device->info->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = g_malloc0(size + 1);
    clGetProgramBuildInfo(built, device->info->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    return g_strstrip(log);
}

cl_program compiler_build(const Device *device, const Program *program, const Source *source,
                          const char *appendix, Where user, GError **error)
{
    cl_int status;
    g_autofree char *text = g_strconcat(device->info->quirks.preamble, source->text, appendix, NULL);
    cl_program built = clCreateProgramWithSource(device->context, 1, (const char **)&text, NULL, &status);
    if (!opencl_ok(status, "clCreateProgramWithSource", error))
        return NULL;
    g_autofree char *options = g_strconcat(source->options, device->info->quirks.build_options,
                                           user.file ? " -cl-kernel-arg-info" : "", NULL);
    status = clBuildProgram(built, 1, &device->info->id, options, NULL, NULL);
    if (status == CL_SUCCESS)
        return built;

    if (status == CL_BUILD_PROGRAM_FAILURE) {
        g_autofree char *log = build_log(device, built);
        fail_with_log(program, source, log, user, error);
    } else if (status == CL_INVALID_BUILD_OPTIONS && user.file && program->options) {
        fail_at(error, ERROR_GRAPH, user, "the OpenCL compiler does not take options=\"%s\"",
                program->options);
    } else {
        opencl_fail(status, "clBuildProgram", error);
    }
    clReleaseProgram(built);
    return NULL;
}

GBytes *compiler_binary(const Device *device, cl_program built, GError **error)
{
    /* The answers have a place for every device of the context. */
    cl_uint count = 0;
    if (!CL_CALL(error, clGetProgramInfo, built, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, NULL))
        return NULL;
    g_autofree cl_device_id *ids = g_new0(cl_device_id, count);
    g_autofree size_t *sizes = g_new0(size_t, count);
    g_autoptr(GPtrArray) binaries = g_ptr_array_new_with_free_func(g_free);
    if (!CL_CALL(error, clGetProgramInfo, built, CL_PROGRAM_DEVICES, count * sizeof(cl_device_id), ids,
                 NULL) ||
        !CL_CALL(error, clGetProgramInfo, built, CL_PROGRAM_BINARY_SIZES, count * sizeof *sizes, sizes, NULL))
        return NULL;
    cl_uint ours = 0;
    for (cl_uint i = 0; i < count; i++) {
        g_ptr_array_add(binaries, g_malloc0(sizes[i] + 1));
        ours = ids[i] == device->info->id ? i : ours;
    }
    if (!CL_CALL(error, clGetProgramInfo, built, CL_PROGRAM_BINARIES, count * sizeof(void *), binaries->pdata,
                 NULL))
        return NULL;
    return g_bytes_new(binaries->pdata[ours], sizes[ours]);
}

bool compiler_load(const Device *device, const Program *program, GBytes *binary, cl_program *built,
                   GError **error)
{
    size_t size;
    const unsigned char *bytes = g_bytes_get_data(binary, &size);
    cl_int status;
    *built = clCreateProgramWithBinary(device->context, 1, &device->info->id, &size, &bytes, NULL, &status);
    if (status == CL_SUCCESS)
        status = clBuildProgram(*built, 1, &device->info->id, program->options ? program->options : "", NULL,
                                NULL);
    if (status != CL_SUCCESS)
        g_clear_pointer(built, clReleaseProgram);
    return status == CL_INVALID_BINARY || status == CL_BUILD_PROGRAM_FAILURE ||
           opencl_ok(status, "loading a cached program", error);
}
